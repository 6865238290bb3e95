// sluice against the real Slurm, side by side on the reference cluster. docs/performance.md describes the method.

import { ROWS, SIZES } from './speed/rows.ts';
import { startSlurm } from './speed/slurm-site.ts';
import { SluiceSite } from './support/sluice-site.ts';
import { runSuite } from './support/suite.ts';

process.exitCode = await runSuite({
  command: 'npm run bench',
  headings: ['Work', 'Slurm at its best', 'sluice', 'Ratio'],
  sizes: SIZES,
  rows: ROWS,
  async prepare(cleanUp) {
    const sides = { slurm: startSlurm(cleanUp), sluice: cleanUp.use(await SluiceSite.create()) };
    // Both begin with a daemon on every node.
    for (const site of [sides.slurm, sides.sluice]) await site.timeSteps(4, 1);
    return sides;
  },
});
