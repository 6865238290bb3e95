import { ControllerClient } from '../../clusters/controller-client.ts';
import { isRemote } from '../../clusters/kubernetes/dial.ts';
import { podAccess } from '../../clusters/pod-access.ts';
import { SLUICE_VERSION } from '../../platform/self.ts';
import { print } from '../../platform/stdio.ts';
import { CommandError, refusalText } from '../../slurm/errors.ts';
import type { Job } from '../../slurm/job.ts';
import { MPI_TYPE_LIST } from '../../slurm/mpi.ts';
import { describeOptions, requestedInformation } from '../../slurm/options/information.ts';
import { toJobSpec } from '../../slurm/options/job-spec.ts';
import type { Warn } from '../../slurm/options/resources.ts';
import { parseCommandLine } from '../../slurm/options/settings.ts';
import type { JobSpec } from '../../slurm/request.ts';
import { stepFilling, stepWithin } from '../../slurm/step-request.ts';
import { allocate, release, type Wording } from '../allocation/allocation.ts';
import { handOver } from '../handover.ts';
import { chosenCluster, submitter, warnerFor } from '../job-request.ts';
import { findJob } from './srun/find-job.ts';
import { type Invocation, readInvocation } from './srun/invocation.ts';
import { runStep } from './srun/step.ts';

const REFUSED = 'Unable to allocate resources';

export async function main(args: string[]): Promise<number> {
  const line = parseCommandLine('srun', args);
  const listsMpiTypes = line.settings.some(({ name, text }) => name === 'mpi' && text === 'list');
  const information = listsMpiTypes ? MPI_TYPE_LIST : requestedInformation('srun', line.settings, SLUICE_VERSION);
  if (information !== undefined) {
    print(information);
    return 0;
  }
  const invocation = readInvocation(line, ['srun', ...args]);
  const { options } = invocation;
  const { jobid, verbose, 'test-only': testOnly } = options.values;
  if (verbose) for (const text of describeOptions(options)) warnerFor(options)(text);
  if (jobid !== undefined && !testOnly) return runInJob(invocation, jobid);

  const { words, name, operands } = invocation;
  const asked = toJobSpec(options, submitter(words, name, operands[0]), warnerFor(options));
  const client = new ControllerClient(chosenCluster(options));
  const { spec } = await handOver(client.name, options, { spec: asked });
  if (!testOnly) return runAsJob(invocation, client, spec);
  const { printForecast } = await import('../forecast.ts');
  await printForecast(client, spec, options);
  return 0;
}

/** From a laptop, a job on Kubernetes has neither this directory nor these variables. */
async function invocationFor(job: Job, invocation: Invocation, isOwnJob: boolean): Promise<Invocation> {
  const cluster = chosenCluster(invocation.options);
  if (podAccess() || !isRemote(cluster)) return invocation;
  return (await import('../kubernetes-handover.ts')).stepFromOutside(cluster, invocation, job, isOwnJob);
}

async function runInJob(invocation: Invocation, jobId: number): Promise<number> {
  const { options } = invocation;
  const allocation = await findJob(jobId, options);
  const step = await invocationFor(allocation.job, invocation, false);
  const { status } = await runStep(allocation, stepWithin(allocation.job, options, warnerFor(options)), step);
  return status;
}

async function runAsJob(invocation: Invocation, client: ControllerClient, spec: JobSpec): Promise<number> {
  const { options } = invocation;
  const allocation = await allocate(client, options, spec, wording(warnerFor(options))).finally(() => client.close());
  try {
    const step = await invocationFor(allocation.job, invocation, true);
    const { status, exit } = await runStep(allocation, stepFilling(allocation.job, options), step);
    await release(allocation, exit);
    return status;
  } catch (error) {
    await release(allocation, { code: 1, signal: 0 });
    throw error;
  }
}

function wording(say: Warn): Wording {
  return {
    refused: REFUSED,
    queued: (jobId) => [`job ${jobId} queued and waiting for resources`],
    abandoned: (jobId, why) => {
      if (why === 'impatient') return new CommandError(`${REFUSED}: ${refusalText('nodesBusy')}`);
      if (why === 'cancelled') return new CommandError(`${REFUSED}: ${refusalText('alreadyDone')}`);
      say(`Job allocation ${jobId} has been revoked`);
      return new CommandError(`Force Terminated JobId=${jobId}`, 1, 'name');
    },
  };
}
