import { count, duration, megabytes, verify } from '../support/figures.ts';
import { TASK } from '../support/site.ts';
import { SluiceSite } from '../support/sluice-site.ts';
import type { ScaleRow } from './sizes.ts';
import { cpuTimes, memoryOf } from './usage.ts';

const DAEMONS = ['sluice-controller', 'sluice-agent'];
/** A thousandth of one CPU. */
const MEASURABLE_MS_PER_SECOND = 1;

export const idle: ScaleRow = async (_, { work, settle, seconds }) => {
  await using site = await SluiceSite.create('name: idle\n');
  await site.timeToLast(work, () => site.sbatch(`--array=1-${work}`, TASK));
  const daemons = site.processes(...DAEMONS);
  verify('daemons', daemons.length, 2);
  await Bun.sleep(settle * 1000);
  const before = cpuTimes(daemons);
  await Bun.sleep(seconds * 1000);
  const spent = [...cpuTimes(daemons)].reduce((sum, [thread, time]) => sum + time - (before.get(thread) ?? 0), 0);
  const [resident, shared] = [memoryOf(daemons, 'VmRSS'), memoryOf(daemons, 'Pss')];
  return [
    {
      cells: [
        `Controller and agent, idle after ${count(work)} jobs: memory`,
        `${megabytes(resident)}; ${megabytes(shared)} if shared pages count once`,
      ],
      goal: { text: 'under 100 MB', isMet: resident < 100e6 },
    },
    {
      cells: ['Their CPU time', `${duration(spent)} in ${seconds} s`],
      goal: { text: 'under 0.1%', isMet: spent < seconds * MEASURABLE_MS_PER_SECOND },
    },
  ];
};

const PORTION_BYTES = 100e6;
/** Prints the size of each portion that it reads, and rests. */
const SLOW_READER = `while bytes=$(head -c ${PORTION_BYTES} | wc -c); ((bytes)); do echo "$bytes"; sleep 0.2; done`;
const SAMPLE_MS = 100;
const MOST_GROWTH = 1.25;

export const stream: ScaleRow = async (_, { gigabytes }) => {
  await using site = await SluiceSite.create();
  const total = gigabytes * 1e9;
  // One task's output passes through a second agent. The tasks stay until the reader has had everything.
  const task = `yes ${'x'.repeat(99)} | head -c ${total / 2}; until [ -e done ]; do sleep 0.1; done`;
  const began = performance.now();
  const pipeline = site.spawn(['bash', '-c', `srun -N2 sh -c '${task}' </dev/null | ${SLOW_READER}`]);
  const received = (): number => pipeline.stdout.split('\n').reduce((sum, line) => sum + Number(line), 0);
  await pipeline.waitForOutput('\n');
  const relays = site.processes('srun', 'sluice-agent');
  verify('processes that pass the output on', relays.length, 3);
  const peaks = { early: 0, overall: 0 };
  for (; received() < total; await Bun.sleep(SAMPLE_MS)) {
    peaks.overall = Math.max(peaks.overall, memoryOf(relays, 'VmRSS'));
    if (received() <= total / 10) peaks.early = peaks.overall;
  }
  const milliseconds = performance.now() - began;
  site.write('done', '');
  verify('the status of the reader', (await pipeline.finished).status, 0);
  verify('bytes', received(), total);
  return [
    {
      cells: [
        `${gigabytes} GB to a slow reader: peak memory of \`srun\` and two agents`,
        `${megabytes(peaks.early)} in the first tenth, ${megabytes(peaks.overall)} in all (${duration(milliseconds)})`,
      ],
      goal: { text: 'flat: at most 25% more', isMet: peaks.overall <= MOST_GROWTH * peaks.early },
    },
  ];
};
