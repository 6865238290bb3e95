import { JSON_FLAG, usageError, type Verb } from '../verb.ts';
import { describeNodes } from '../views/cluster.ts';
import { INSTALL_FLAGS, LOCATION_FLAGS, readDefinition } from './definition.ts';
import { CLUSTER_OPERAND } from './naming.ts';
import { hintToUse, reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: `
You need a kubeconfig, and the role sluice-user in the cluster's namespace.
With --project or --zone, your gcloud finds a GKE cluster, and sluice is installed there if need be.

  sluice cluster attach --cluster team --namespace team
  sluice cluster attach --cluster lab --project ID --zone us-central1-a`,
  flags: [
    ...LOCATION_FLAGS,
    ...INSTALL_FLAGS,
    { long: 'force', argument: 'none', help: "gke: extend a queue's quota without asking" },
    JSON_FLAG,
  ],
  async run(line) {
    const isInCloud = (line.has('project') || line.has('zone')) && !line.has('context');
    const { name, type, definition, provisioner } = await readDefinition(line, isInCloud ? 'gke' : 'kubernetes');
    const misplaced = type !== 'gke' && INSTALL_FLAGS.find(({ long }) => line.has(long));
    if (misplaced) throw usageError(`--${misplaced.long} needs a cluster of --type gke`);
    const cluster = await (type === 'gke'
      ? (await import('./gke.ts')).attachGke(line, name, definition)
      : provisioner.attach(name, definition));
    const nodes = cluster.controller ? `has ${describeNodes(cluster.config)}` : 'is not running';
    reportCluster(line, cluster, () => `Attached cluster ${name}, which ${nodes}\n${hintToUse(name)}`);
    return 0;
  },
};
