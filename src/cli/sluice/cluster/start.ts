import { startCluster } from '../../../provision/local/lifecycle.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { CLUSTER_OPERAND, targetCluster } from './naming.ts';
import { reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: '\nAny command that needs the controller does this by itself.',
  flags: [JSON_FLAG],
  async run(line) {
    reportCluster(line, await startCluster(targetCluster(line)), ({ name }) => `Cluster ${name} is running\n`);
    return 0;
  },
};
