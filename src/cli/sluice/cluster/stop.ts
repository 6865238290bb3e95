import { stopCluster } from '../../../provision/local/lifecycle.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { CLUSTER_OPERAND, targetCluster } from './naming.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: '\nWaiting jobs do not start until "sluice cluster start", or any command that needs the controller.',
  flags: [JSON_FLAG],
  async run(line) {
    const name = targetCluster(line);
    await stopCluster(name);
    line.report({ name, state: 'stopped' }, () => `Stopped cluster ${name}\n`);
    return 0;
  },
};
