// How the records of a job array become rows.

import { formatRanges, indicesOf, unite } from '../array.ts';
import type { ArrayPlace, Job } from '../job.ts';
import { jobLabel } from '../job-ref.ts';
import type { View } from './view.ts';

const DEFAULT_INDEX_BYTES = 64;
const ELLIPSIS = '...';

/** `3`, or for a folded record `1-9%2`, with a long list of indices cut short. */
export function indexText({ taskId, folded, throttle }: ArrayPlace, view: View): string {
  if (!folded) return String(taskId);
  const room = view.indexBytes ?? DEFAULT_INDEX_BYTES;
  const indices = formatRanges(folded);
  const fits = room <= ELLIPSIS.length || indices.length <= room - ELLIPSIS.length || indices.includes(':');
  const shown = fits ? indices : indices.slice(0, room - ELLIPSIS.length - 1) + ELLIPSIS;
  return throttle ? `${shown}%${throttle}` : shown;
}

export function shortJobLabel(job: Job, view: View): string {
  return job.array?.folded ? `${job.array.jobId}_[${indexText(job.array, view)}]` : jobLabel(job);
}

/** One row for each element of a folded record. */
export function unfold(job: Job): Job[] {
  if (!job.array?.folded) return [job];
  const { folded, ...array } = job.array;
  return Array.from(indicesOf(folded), (taskId) => ({ ...job, array: { ...array, taskId } }));
}

/** Elements that were asked for one by one come apart, though they still share a record. Slurm shows no limit for them. */
function namedTogether([first, ...others]: readonly Job[]): Job | undefined {
  if (!first?.array || others.some(({ id }) => id !== first.id)) return undefined;
  return { ...first, array: { ...first.array, taskId: undefined, throttle: undefined } };
}

function waitingKey(job: Job): string | undefined {
  if (!job.array || job.state !== 'PENDING' || job.completing) return undefined;
  return `${job.array.jobId} ${job.partition} ${job.reason}`;
}

/** Puts waiting elements that have records of their own back into the folded row that waits for the same reason. */
export function refold(jobs: readonly Job[]): Job[] {
  const groups = Map.groupBy(jobs, (job) => waitingKey(job) ?? job);
  return [...groups.values()].flatMap((group) => {
    const lead = group.find((job) => job.array?.folded) ?? namedTogether(group);
    if (!lead?.array || group.length === 1) return group;
    const ranges = group.flatMap(({ array }) => {
      const index = array?.taskId ?? 0;
      return array?.folded ?? { first: index, last: index, step: 1 };
    });
    return { ...lead, array: { ...lead.array, folded: unite(ranges) } };
  });
}
