import { ControllerClient } from '../../clusters/controller-client.ts';
import { currentSecond } from '../../platform/clock.ts';
import { SLUICE_VERSION } from '../../platform/self.ts';
import { print, printError } from '../../platform/stdio.ts';
import type { Submission } from '../../protocol/controller-api.ts';
import { CommandError, Refusal } from '../../slurm/errors.ts';
import { compressHostlist } from '../../slurm/hostlist.ts';
import { formatMoment } from '../../slurm/moment.ts';
import { describeOptions, requestedInformation } from '../../slurm/options/information.ts';
import type { JobOptions } from '../../slurm/options/job-options.ts';
import { parseCommandLine } from '../../slurm/options/settings.ts';
import { prepareBatchJob } from '../batch-submission.ts';
import { handOver } from '../handover.ts';
import { chosenCluster, warnerFor } from '../job-request.ts';

export async function main(args: string[]): Promise<number> {
  const line = parseCommandLine('sbatch', args);
  const information = requestedInformation('sbatch', line.settings, SLUICE_VERSION);
  if (information !== undefined) {
    print(information);
    return 0;
  }
  const { options, submission: prepared } = prepareBatchJob(line, ['sbatch', ...args]);
  if (options.values.verbose) for (const text of describeOptions(options)) warnerFor(options)(text);
  const cluster = chosenCluster(options);
  const submission = await handOver(cluster, options, prepared);
  const client = new ControllerClient(cluster);
  try {
    if (options.values['test-only']) return await forecast(client, submission, options);
    const jobId = await submit(client, submission);
    if (!options.values.quiet) print(`${announcement(jobId, cluster, options)}\n`);
    return options.values.wait ? await awaitStatus(client, jobId) : 0;
  } finally {
    client.close();
  }
}

/** Slurm's own client finds fault with generic resources, so that complaint has no introduction. */
function isClientSide(refusal: Refusal): boolean {
  return refusal.code === 'invalidGres';
}

async function submit(client: ControllerClient, submission: Submission): Promise<number> {
  try {
    const { job, notices } = await client.call('submit', submission);
    for (const notice of notices) printError(`sbatch: ${notice}\n`);
    return job.array?.jobId ?? job.id;
  } catch (error) {
    if (!(error instanceof Refusal) || isClientSide(error)) throw error;
    throw new CommandError([...error.details, `Batch job submission failed: ${error.message}`].join('\n'));
  }
}

async function forecast(client: ControllerClient, { spec }: Submission, options: JobOptions): Promise<number> {
  try {
    const { jobId, startTime, cpus, nodes, partition } = await client.call('forecast', { spec });
    const start = formatMoment(startTime, process.env.SLURM_TIME_FORMAT, currentSecond());
    const place = `${cpus} processors on nodes ${compressHostlist(nodes)} in partition ${partition}`;
    warnerFor(options)(`Job ${jobId} to start at ${start} using ${place}`);
    return 0;
  } catch (error) {
    if (!(error instanceof Refusal) || isClientSide(error)) throw error;
    const details = error.code === 'invalidPartition' ? error.details.map((text) => `sbatch: error: ${text}`) : [];
    throw new CommandError([...details, `allocation failure: ${error.message}`].join('\n'), 1, 'none');
  }
}

function announcement(jobId: number, cluster: string, { values: { parsable, clusters } }: JobOptions): string {
  if (parsable) return clusters ? `${jobId};${cluster}` : String(jobId);
  return `Submitted batch job ${jobId}${clusters ? ` on cluster ${cluster}` : ''}`;
}

/** A job that failed without an exit code of its own, as by a signal, gives 1. */
async function awaitStatus(client: ControllerClient, jobId: number): Promise<number> {
  const { state, exit } = await client.call('awaitEnd', { job: { id: jobId } });
  return exit.code || (state === 'COMPLETED' ? 0 : 1);
}
