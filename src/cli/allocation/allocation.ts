// Asking for a job without a script, waiting for it and holding it, as `srun` and `salloc` do.

import type { ControllerClient } from '../../clusters/controller-client.ts';
import { isRemote } from '../../clusters/kubernetes/dial.ts';
import { handleSignals } from '../../platform/foreground.ts';
import { CommandError, isControllerRefusal, Refusal, type RefusalCode, refusalText } from '../../slurm/errors.ts';
import type { Exit, Job } from '../../slurm/job.ts';
import type { JobOptions } from '../../slurm/options/job-options.ts';
import type { JobSpec } from '../../slurm/request.ts';
import { printNotices } from '../adapting.ts';
import { warnerFor } from '../job-request.ts';
import { LeadLink } from './lead-link.ts';

export interface Allocation {
  job: Job;
  lead: LeadLink;
}

/** Why a job that was queued never came to be used. */
export type Abandonment = 'interrupted' | 'impatient' | 'cancelled';

/** What `srun` and `salloc` word differently. */
export interface Wording {
  refused: string;
  queued(jobId: number): string[];
  /** Says what there is to say, and gives the error that ends the command. */
  abandoned(jobId: number, why: Abandonment): CommandError;
}

/** Reasons for waiting that may never go away by themselves. */
const OBSTACLES: readonly (readonly [RegExp, RefusalCode])[] = [
  [/^JobHeld/, 'jobHeld'],
  [/^Partition/, 'partitionConfiguration'],
  [/^ReqNodeNotAvail/, 'nodesUnavailable'],
];

/** The longest that a timer can wait. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export function afterSeconds(seconds: number, action: () => void): Disposable {
  const timer = setTimeout(action, Math.min(seconds * 1000, MAX_TIMER_MS));
  return { [Symbol.dispose]: () => clearTimeout(timer) };
}

async function submit(client: ControllerClient, options: JobOptions, spec: JobSpec, wording: Wording): Promise<Job> {
  const { immediate, 'no-shell': detached } = options.values;
  try {
    const submission = { token: crypto.randomUUID(), spec, immediate: immediate === 1, detached };
    const { job, notices } = await client.call('submit', submission);
    printNotices(options.command, notices);
    return job;
  } catch (error) {
    if (!isControllerRefusal(error)) throw error;
    throw new CommandError([...error.details, `${wording.refused}: ${error.message}`].join('\n'));
  }
}

async function claim(client: ControllerClient, jobId: number, hold: boolean): Promise<Allocation | 'cancelled'> {
  const job = await client.call('awaitStart', { jobId });
  if (job.failure) throw new CommandError(`Job ${jobId} could not be started: ${job.failure}`);
  const [first] = job.nodes;
  if (!first || job.endTime !== undefined || job.completing) return 'cancelled';
  try {
    const lead = await (isRemote(client.name)
      ? LeadLink.throughGateway(client.name, jobId)
      : LeadLink.open(first.address));
    if (hold) await lead.channel.call('hold', { jobId });
    return { job, lead };
  } catch (error) {
    if (error instanceof Refusal) return 'cancelled';
    throw error;
  }
}

/** Unless `--no-shell` is given, the job ends with this process. */
export async function allocate(
  client: ControllerClient,
  options: JobOptions,
  spec: JobSpec,
  wording: Wording,
): Promise<Allocation> {
  const say = warnerFor(options);
  const { immediate = 0, 'no-shell': detached } = options.values;
  const givingUp = Promise.withResolvers<Abandonment>();
  const interrupt = (): void => givingUp.resolve('interrupted');
  const { id, state, reason } = await submit(client, options, spec, wording);
  using cleanUp = new DisposableStack();
  cleanUp.use(handleSignals({ SIGINT: interrupt, SIGTERM: interrupt, SIGHUP: interrupt, SIGQUIT: interrupt }));
  if (immediate > 1) cleanUp.use(afterSeconds(immediate, () => givingUp.resolve('impatient')));
  if (state === 'PENDING') {
    const obstacle = OBSTACLES.find(([pattern]) => pattern.test(reason));
    if (obstacle) say(refusalText(obstacle[1]));
    for (const line of wording.queued(id)) say(line);
  }

  const outcome = await Promise.race([claim(client, id, !detached), givingUp.promise]);
  if (typeof outcome === 'string') {
    if (outcome === 'cancelled') say('Job has been cancelled');
    else await client.call('act', { filter: { jobs: [{ id }] }, action: { kind: 'cancel' } });
    throw wording.abandoned(id, outcome);
  }
  if (state === 'PENDING') say(`job ${id} has been allocated resources`);
  return outcome;
}

/** If the agent is gone, so is the job. */
export async function release({ job, lead }: Allocation, exit: Exit): Promise<void> {
  await lead.channel.call('release', { jobId: job.id, exit }).catch(() => undefined);
}
