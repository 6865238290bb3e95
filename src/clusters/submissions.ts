// The verbs show an array as the one job that was submitted, where the cluster keeps a record for each element.

import { countIndices } from '../slurm/array.ts';
import { CommandError } from '../slurm/errors.ts';
import type { Job, JobRef } from '../slurm/job.ts';
import { parseJobRef } from '../slurm/job-ref.ts';
import { isActive } from '../slurm/states.ts';
import type { Cluster } from './cluster.ts';

const MOST_IDS_SHOWN = 10;

export type Records = [Job, ...Job[]];

export function submissionId(job: Job): number {
  return job.array?.jobId ?? job.id;
}

export function elementCount(jobs: readonly Job[]): number {
  return jobs.reduce((sum, { array }) => sum + (array?.folded ? countIndices(array.folded) : 1), 0);
}

/** Names just what this record stands for. */
export function refOf({ id, array }: Job): JobRef {
  if (!array) return { id };
  const { jobId, taskId = 0, folded = [{ first: taskId, last: taskId, step: 1 }] } = array;
  return { id: jobId, tasks: folded };
}

/** Oldest first. */
export function groupBySubmission(jobs: readonly Job[]): Records[] {
  return [...Map.groupBy(jobs, submissionId)].sort(([a], [b]) => a - b).map(([, records]) => records as Records);
}

/** Nothing if there is no such job. An element's own id becomes its array's id and its index. */
export async function findById(cluster: Cluster, ref: JobRef): Promise<JobRef | undefined> {
  const [job, other] = await cluster.jobs({ jobs: [ref] });
  if (!job) return undefined;
  return other || submissionId(job) === ref.id ? ref : refOf(job);
}

async function findByName(cluster: Cluster, name: string): Promise<JobRef> {
  const mine = await cluster.jobs({ name, mine: true });
  const named = mine.length > 0 ? mine : await cluster.jobs({ name });
  const active = named.filter(isActive);
  const ids = [...new Set((active.length > 0 ? active : named).map(submissionId))];
  const [id] = ids;
  if (id === undefined) throw new CommandError(`cluster ${cluster.name} has no job ${JSON.stringify(name)}`);
  if (ids.length === 1) return { id };
  const shown = `${ids.length > MOST_IDS_SHOWN ? '..., ' : ''}${ids.slice(-MOST_IDS_SHOWN).join(', ')}`;
  throw new CommandError(`${ids.length} jobs are named ${JSON.stringify(name)} (${shown}): give an id`);
}

/** Takes an id, or the name of only one job, or else of only one active job. The caller's own come first. */
export async function findJob(cluster: Cluster, text: string): Promise<JobRef> {
  const ref = parseJobRef(text);
  if (!ref || ref.step !== undefined) return findByName(cluster, text);
  const found = await findById(cluster, ref);
  // A mistyped id must not be taken for the name of another job.
  if (!found) throw new CommandError(`cluster ${cluster.name} has no job ${text}`);
  return found;
}
