import { inspectCluster } from '../../../provision/local/inspect.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { formatClusterView } from '../views/cluster.ts';
import { CLUSTER_OPERAND, targetCluster } from './naming.ts';
import { reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  flags: [JSON_FLAG],
  async run(line) {
    reportCluster(line, await inspectCluster(targetCluster(line)), formatClusterView);
    return 0;
  },
};
