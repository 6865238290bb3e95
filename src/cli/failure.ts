import { CommandError, messageOf, Refusal } from '../slurm/errors.ts';

/** What a command prints on standard error about the error that ended it. */
export function describeFailure(name: string, error: unknown): string {
  const kind = error instanceof CommandError ? error.prefix : 'error';
  const prefix = { error: `${name}: error: `, fatal: `${name}: fatal: `, name: `${name}: `, none: '' }[kind];
  const details = error instanceof Refusal ? error.details : [];
  return [...details, ...messageOf(error).split('\n')].map((line) => `${prefix}${line}\n`).join('');
}
