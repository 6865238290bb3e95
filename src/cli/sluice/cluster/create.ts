import { JSON_FLAG, say, type Verb } from '../verb.ts';
import { describeNodes } from '../views/cluster.ts';
import { COMPUTE_FLAGS } from './compute-flags.ts';
import { readDefinition } from './definition.ts';
import { DEFINITION_FLAGS } from './definition-flags.ts';
import { DEPLOY_FLAGS } from './deploy-flags.ts';
import { GKE_FLAGS, UNLISTED_FLAGS } from './gke-flags.ts';
import { CLUSTER_OPERAND } from './naming.ts';
import { hintToShare, hintToUse, reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: `
A local cluster is this machine, where virtual nodes let multi-node scripts run. A Kubernetes cluster is
installed into one namespace, and needs an administrator's kubeconfig. Repeating the command changes nothing.
With a device type, your gcloud creates a GKE cluster, which costs money; repeating the command resumes.
With an inventory, your Ansible deploys a real Slurm on its hosts. With --type slurm and a project, gcloud first
creates those hosts on Compute Engine, which costs money too.`,
  examples: [
    'sluice cluster create --cluster dev --num-nodes 4',
    'sluice cluster create --cluster team --type kubernetes --namespace team --group researchers',
    'sluice cluster create --cluster lab --project ID --zone us-central1-a --device-type l4-1 --num-nodes 2 --spot',
    'sluice cluster create --cluster rack --type slurm --inventory hosts.ini -u admin -K',
    'sluice cluster create --cluster hpc --type slurm --project ID --zone us-central1-a --num-nodes 4',
    'sudo sluice cluster create --system',
    'sluice cluster create --file cluster.yaml',
  ],
  flags: [
    ...DEFINITION_FLAGS,
    { long: 'system', argument: 'none', help: 'local: one cluster for all users of this machine, as a service' },
    ...GKE_FLAGS,
    ...DEPLOY_FLAGS,
    ...COMPUTE_FLAGS,
    { long: 'dry-run', argument: 'none', help: "only print the manifests, the plan or a local cluster's file" },
    JSON_FLAG,
  ],
  borrowed: {
    flags: UNLISTED_FLAGS,
    help: () => "XPK's other flags are accepted, or refused with a reason.\n",
  },
  async run(line) {
    if (line.value('type')?.toLowerCase() === 'slurm' || line.has('inventory')) {
      const isInCloud = !line.has('inventory') && (line.has('project') || line.has('zone'));
      if (isInCloud) return (await import('./compute.ts')).createOnCompute(line);
      return (await import('./deploy.ts')).createSlurm(line);
    }
    line.refuse([...DEPLOY_FLAGS, ...COMPUTE_FLAGS], 'needs a cluster of --type slurm');
    const { name, type, definition, provisioner } = await readDefinition(line);
    if (line.has('dry-run') && type !== 'gke') {
      line.report({ name, type, yaml: provisioner.plan(name, definition) }, ({ yaml }) => yaml);
      return 0;
    }
    const created = await (type === 'gke'
      ? (await import('./gke.ts')).createGke(line, name, definition)
      : provisioner.create(name, definition, say));
    if (!created) return 0;
    const { isNew, ...cluster } = created;
    const outcome = isNew ? `Created cluster ${name}` : `Cluster ${name} already exists`;
    const hints = hintToUse(name) + hintToShare(cluster);
    reportCluster(line, cluster, () => `${outcome} with ${describeNodes(cluster.config)}\n${hints}`);
    return 0;
  },
};
