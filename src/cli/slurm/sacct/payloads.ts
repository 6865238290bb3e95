import type { ControllerClient } from '../../../clusters/controller-client.ts';
import { withoutToken } from '../../../core/notebook-token.ts';
import { Refusal } from '../../../slurm/errors.ts';
import type { Job } from '../../../slurm/job.ts';
import { jobLabel } from '../../../slurm/job-ref.ts';
import type { BatchPayload } from '../../../slurm/request.ts';

const RULE = '-'.repeat(80);

/** What `--batch-script` and `--env-vars` print. */
const PARTS = {
  'batch-script': {
    heading: (label: string) => `Batch Script for ${label}`,
    text: ({ script }: BatchPayload) => script,
  },
  'env-vars': {
    heading: (label: string) => `Environment used for ${label} (must be batch to display)`,
    text: ({ environment }: BatchPayload) =>
      Object.entries(withoutToken(environment))
        .map(([name, value]) => `${name}=${value}\n`)
        .join(''),
  },
};

async function findPayload(client: ControllerClient, job: Job): Promise<BatchPayload | undefined> {
  try {
    return await client.call('payload', { job: { id: job.id } });
  } catch (error) {
    if (error instanceof Refusal && error.code !== 'accessDenied') return undefined;
    throw error;
  }
}

export async function formatPayload(
  client: ControllerClient,
  job: Job,
  part: keyof typeof PARTS,
  header: boolean,
): Promise<string> {
  const { heading, text } = PARTS[part];
  const payload = await findPayload(client, job);
  return `${header ? `${heading(jobLabel(job))}\n${RULE}\n` : ''}${payload ? text(payload) : 'NONE\n'}\n`;
}
