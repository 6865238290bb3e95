import { count, duration, median, verify } from '../support/figures.ts';
import { lineCount, type Site, TASK } from '../support/site.ts';
import type { SluiceSite } from '../support/sluice-site.ts';
import type { Line, Row } from '../support/suite.ts';

export interface Sides {
  sluice: SluiceSite;
  slurm: Site;
}

export const SIZES = { tasks: 500, chain: 20, pending: 5000, runs: 3, starts: 9, calls: 51 };

type SpeedRow = Row<Sides, typeof SIZES>;

/** Milliseconds for each side. */
type Times = Record<keyof Sides, number>;

const SLOTS = 16;
/** Slurm schedules once a second, so submissions come at all phases of that. */
const TICK_MS = 1000;

/** The medians of a measurement at which the two sides take turns. */
async function inTurns(sides: Sides, rounds: number, measure: (site: Site, round: number) => Promise<number> | number) {
  const pairs: Times[] = [];
  for (let round = 0; round < rounds; round++) {
    pairs.push({ sluice: await measure(sides.sluice, round), slurm: await measure(sides.slurm, round) });
  }
  return { sluice: median(pairs.map((pair) => pair.sluice)), slurm: median(pairs.map((pair) => pair.slurm)) };
}

function faster(work: string, { sluice, slurm }: Times, least: number): Line {
  return {
    cells: [work, duration(slurm), duration(sluice), `${(slurm / sluice).toFixed(1)} times faster`],
    goal: { text: `${least} times faster`, isMet: slurm / sluice >= least },
  };
}

function withinTwice(work: string, { sluice, slurm }: Times): Line {
  return {
    cells: [work, duration(slurm), duration(sluice), `${(sluice / slurm).toFixed(1)} times its time`],
    goal: { text: 'at most twice its time', isMet: sluice <= 2 * slurm },
  };
}

const array: SpeedRow = async (sides, { tasks, runs }) => {
  const times = await inTurns(sides, runs, (site) =>
    site.timeToLast(tasks, () => site.sbatch(`--array=1-${tasks}`, TASK)),
  );
  const { sluice: site } = sides;
  const bare: number[] = [];
  while (bare.length < runs) {
    bare.push(await site.timeToLast(tasks, () => site.time('sh', '-c', `seq ${tasks} | xargs -n1 -P${SLOTS} ${TASK}`)));
  }
  const xargs = median(bare);
  const comparison = `${(times.sluice / xargs).toFixed(1)} times its time`;
  return [
    faster(`Array of ${count(tasks)} trivial tasks, submit to last`, times, 10),
    { cells: [`The same against \`xargs -P${SLOTS}\` (${duration(xargs)})`, '', duration(times.sluice), comparison] },
  ];
};

const start: SpeedRow = async (sides, { starts }) => {
  const times = await inTurns(sides, starts, async (site, round) => {
    await Bun.sleep((TICK_MS * round) / starts);
    return site.timeToLast(1, () => site.sbatch(TASK));
  });
  return [faster('Submit to first command, idle cluster', times, 20)];
};

const chain: SpeedRow = async (sides, { chain: length, runs }) => {
  const times = await inTurns(sides, runs, (site) =>
    site.timeToLast(length, () => {
      let last = site.sbatch(TASK);
      for (let link = 1; link < length; link++) last = site.sbatch(`--dependency=afterok:${last}`, TASK);
    }),
  );
  return [faster(`Chain of ${length} \`afterok\` jobs, first submit to last`, times, 40)];
};

const step: SpeedRow = async (sides, { calls }) => {
  const times = await inTurns(sides, 1, async (site) => median(await site.timeSteps(4, calls)));
  return [faster('`srun -N4 -n4` inside a job', times, 3)];
};

const sbatch: SpeedRow = async (sides, { calls }) => {
  const times = await inTurns(sides, calls, (site) => site.time('sbatch', '--hold', TASK).milliseconds);
  for (const site of [sides.sluice, sides.slurm]) {
    const held = site.time('squeue', '--noheader', '--format=%i').stdout.trim().split('\n');
    site.time('scontrol', 'release', held.join(','));
    await site.collectMarks(calls);
  }
  return [withinTwice('One `sbatch` call', times)];
};

async function timeListing(sides: Sides, pending: number, calls: number): Promise<Times> {
  const times = await inTurns(sides, calls, (site) => {
    const { milliseconds, stdout } = site.time('squeue', '-r');
    verify('jobs listed', lineCount(stdout) - 1, pending);
    return milliseconds;
  });
  await sides.sluice.cancelAll();
  await sides.slurm.cancelAll();
  return times;
}

const squeue: SpeedRow = async (sides, { pending, calls }) => {
  for (const site of [sides.sluice, sides.slurm]) site.sbatch('--hold', `--array=1-${pending}`, TASK);
  return [
    withinTwice(`\`squeue -r\`, ${count(pending)} pending in an array`, await timeListing(sides, pending, calls)),
  ];
};

const squeueSeparate: SpeedRow = async (sides, { pending, calls }) => {
  await sides.sluice.submitCopies(sides.sluice.sbatch('--hold', TASK), pending - 1, () => ({}));
  sides.slurm.time('sh', '-c', `seq ${pending} | xargs -n1 -P4 sbatch --quiet --hold ${TASK}`);
  return [withinTwice(`\`squeue -r\`, ${count(pending)} separate jobs`, await timeListing(sides, pending, calls))];
};

/** The rows that leave many jobs behind come last, since Slurm slows down until it forgets them. */
export const ROWS = { start, step, sbatch, chain, squeue, array, 'squeue-separate': squeueSeparate };
