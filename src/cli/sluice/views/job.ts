import { optionalTimestamp, timestamp } from '../../../core/wording.ts';
import { formatMoment } from '../../../slurm/moment.ts';
import type { ShownState } from '../../../slurm/states.ts';
import { exitStatus, type JobSummary, representative, summarize } from '../../../workflows/summary.ts';

export { exitStatus, type JobSummary, optionalTimestamp, representative, summarize, timestamp };

export function localTime(moment: string | null): string | null {
  return moment && formatMoment(Date.parse(moment) / 1000);
}

/** `7/10`. */
export function formatCompletions({ completions: { succeeded, total } }: JobSummary): string {
  return `${succeeded}/${total}`;
}

/** `RUNNING`, or `PENDING (Resources)`. */
export function formatState({ state, reason }: JobSummary): string {
  return state === 'PENDING' && reason ? `${state} (${reason})` : state;
}

/** Finishes a sentence that starts with the job's name. */
export function describeOutcome(state: ShownState, status: number): string {
  if (state === 'COMPLETED') return 'completed';
  if (state === 'CANCELLED') return 'was cancelled';
  return state === 'FAILED' ? `failed with exit status ${status}` : `ended as ${state}`;
}
