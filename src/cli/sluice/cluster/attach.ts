import { JSON_FLAG, type Verb } from '../verb.ts';
import { describeNodes } from '../views/cluster.ts';
import { LOCATION_FLAGS, readDefinition } from './definition.ts';
import { CLUSTER_OPERAND } from './naming.ts';
import { hintToUse, reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: `
You need a kubeconfig, and the role sluice-user in the cluster's namespace.

  sluice cluster attach --cluster team --namespace team`,
  flags: [...LOCATION_FLAGS, JSON_FLAG],
  async run(line) {
    const { name, definition, provisioner } = await readDefinition(line, 'kubernetes');
    const cluster = await provisioner.attach(name, definition);
    const nodes = cluster.controller ? `has ${describeNodes(cluster.config)}` : 'is not running';
    reportCluster(line, cluster, () => `Attached cluster ${name}, which ${nodes}\n${hintToUse(name)}`);
    return 0;
  },
};
