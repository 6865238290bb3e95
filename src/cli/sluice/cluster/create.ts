import { currentCluster } from '../../../clusters/home.ts';
import { createCluster } from '../../../provision/local/lifecycle.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { describeNodes } from '../views/cluster.ts';
import { DEFINITION_FLAGS, readDefinition } from './definition.ts';
import { CLUSTER_OPERAND } from './naming.ts';
import { reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: `
Virtual nodes let multi-node scripts run on one machine. Repeating the command changes nothing.

  sluice cluster create --cluster dev --num-nodes 4
  sluice cluster create --file cluster.yaml`,
  flags: [...DEFINITION_FLAGS, JSON_FLAG],
  async run(line) {
    const { name, definition } = readDefinition(line);
    const { isNew, ...overview } = await createCluster(name, definition);
    const outcome = isNew ? `Created cluster ${name}` : `Cluster ${name} already exists`;
    const hint = name === currentCluster() ? '' : `Use it with --cluster ${name}, or "sluice cluster use ${name}"\n`;
    reportCluster(line, overview, () => `${outcome} with ${describeNodes(overview.config)}\n${hint}`);
    return 0;
  },
};
