// What sluice does with much work, many nodes and no work at all. docs/performance.md describes the method.

import { crowded, folded } from './scale/crowded.ts';
import { growth } from './scale/growth.ts';
import { idle, stream } from './scale/memory.ts';
import { pass, wide } from './scale/nodes.ts';
import { SIZES } from './scale/sizes.ts';
import { runSuite } from './support/suite.ts';

process.exitCode = await runSuite({
  command: 'npm run bench:scale',
  headings: ['What', 'Measured'],
  sizes: SIZES,
  rows: { folded, crowded, growth, idle, stream, pass, wide },
  prepare: async () => undefined,
});
