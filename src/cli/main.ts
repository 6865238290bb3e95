import { printError } from '../platform/stdio.ts';
import { CommandError, messageOf, Refusal } from '../slurm/errors.ts';
import { PROGRAMS } from './programs.ts';

function describeFailure(name: string, error: unknown): string {
  const kind = error instanceof CommandError ? error.prefix : 'error';
  const prefix = { error: `${name}: error: `, fatal: `${name}: fatal: `, name: `${name}: `, none: '' }[kind];
  const details = error instanceof Refusal ? error.details : [];
  return [...details, ...messageOf(error).split('\n')].map((line) => `${prefix}${line}\n`).join('');
}

const calledAs = process.argv0.slice(process.argv0.lastIndexOf('/') + 1);
const name = Object.hasOwn(PROGRAMS, calledAs) ? calledAs : 'sluice';
try {
  const program = await PROGRAMS[name]?.();
  process.exit(await program?.main(process.argv.slice(2)));
} catch (error) {
  printError(describeFailure(name, error));
  if (process.env.SLUICE_DEBUG && error instanceof Error) printError(`${error.stack}\n`);
  process.exit(error instanceof CommandError ? error.status : 1);
}
