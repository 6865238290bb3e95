import { updateCluster } from '../../../provision/local/lifecycle.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { describeNodes } from '../views/cluster.ts';
import { DEFINITION_FLAGS, readDefinition } from './definition.ts';
import { CLUSTER_OPERAND } from './naming.ts';
import { reportCluster } from './overview.ts';

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: `
Without options it applies your edits to the file that "sluice cluster describe" names. A node or
a partition that has jobs cannot be removed.`,
  flags: [...DEFINITION_FLAGS, JSON_FLAG],
  async run(line) {
    const { name, definition } = readDefinition(line);
    const overview = await updateCluster(name, definition);
    reportCluster(line, overview, () => `Updated cluster ${name}, which has ${describeNodes(overview.config)}\n`);
    return 0;
  },
};
