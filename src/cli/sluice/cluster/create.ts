import { print } from '../../../platform/stdio.ts';
import { JSON_FLAG, say, type Verb } from '../verb.ts';
import { describeNodes } from '../views/cluster.ts';
import { DEFINITION_FLAGS, readDefinition } from './definition.ts';
import { CLUSTER_OPERAND } from './naming.ts';
import { hintToShare, hintToUse, reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: `
A local cluster is this machine, where virtual nodes let multi-node scripts run. A Kubernetes cluster is
installed into one namespace, and needs an administrator's kubeconfig. Repeating the command changes nothing.

  sluice cluster create --cluster dev --num-nodes 4
  sluice cluster create --cluster team --type kubernetes --namespace team --group researchers
  sluice cluster create --file cluster.yaml`,
  flags: [
    ...DEFINITION_FLAGS,
    { long: 'dry-run', argument: 'none', help: 'only print the manifests, or the file of a local cluster' },
    JSON_FLAG,
  ],
  async run(line) {
    const { name, definition, provisioner } = await readDefinition(line);
    if (line.has('dry-run')) {
      print(provisioner.plan(name, definition));
      return 0;
    }
    const { isNew, ...cluster } = await provisioner.create(name, definition, say);
    const outcome = isNew ? `Created cluster ${name}` : `Cluster ${name} already exists`;
    const hints = hintToUse(name) + hintToShare(cluster);
    reportCluster(line, cluster, () => `${outcome} with ${describeNodes(cluster.config)}\n${hints}`);
    return 0;
  },
};
