import { count, duration, median, timed, verify } from '../support/figures.ts';
import { lineCount, TASK } from '../support/site.ts';
import { SluiceSite } from '../support/sluice-site.ts';
import type { Line } from '../support/suite.ts';
import type { ScaleRow } from './sizes.ts';

const FACTOR = 10;
const MOST_SLOWDOWN = 12;

/** Gives the milliseconds that so many jobs take. */
type Work = (site: SluiceSite, jobs: number) => Promise<number>;

const asArray: Work = (site, jobs) => site.timeToLast(jobs, () => site.sbatch(`--array=1-${jobs}`, TASK));

const separately: Work = (site, jobs) =>
  site.timeToLast(jobs, () => site.submitCopies(site.sbatch(TASK), jobs - 1, () => ({})));

const asChain: Work = (site, jobs) =>
  site.timeToLast(jobs, () => {
    const first = site.sbatch(TASK);
    return site.submitCopies(first, jobs - 1, (index) => ({ dependency: `afterok:${Number(first) + index}` }));
  });

const withoutRunning: Work = (site, jobs) =>
  timed(async () => {
    await site.submitCopies(site.sbatch('--hold', TASK), jobs - 1, () => ({}));
    verify('jobs listed', lineCount(site.time('squeue', '--noheader').stdout), jobs);
    await site.cancelAll();
  });

export const growth: ScaleRow = async (_, { work }) => {
  await using site = await SluiceSite.create();
  // Daemons that are still starting would flatter the ratio.
  await asArray(site, work);
  const kinds: [string, Work, number][] = [
    ['an array', asArray, work],
    ['separate jobs', separately, work],
    ['an `afterok` chain', asChain, Math.ceil(work / 5)],
    ['jobs queued, listed and cancelled', withoutRunning, work * 4],
  ];
  const lines: Line[] = [];
  for (const [kind, run, jobs] of kinds) {
    const small = median([await run(site, jobs), await run(site, jobs), await run(site, jobs)]);
    const large = await run(site, jobs * FACTOR);
    const times = `${duration(small)}, then ${duration(large)}: ${(large / small).toFixed(1)} times`;
    lines.push({
      cells: [`${count(jobs)}, then ${count(jobs * FACTOR)}: ${kind}`, times],
      goal: { text: `at most ${MOST_SLOWDOWN} times`, isMet: large <= MOST_SLOWDOWN * small },
    });
  }
  return lines;
};
