import { readArguments } from '../platform/process-state.ts';
import { printError } from '../platform/stdio.ts';
import { CommandError } from '../slurm/errors.ts';
import { describeFailure } from './failure.ts';
import { PROGRAMS } from './programs.ts';

const calledAs = process.argv0.slice(process.argv0.lastIndexOf('/') + 1);
const name = Object.hasOwn(PROGRAMS, calledAs) ? calledAs : 'sluice';
try {
  const program = await PROGRAMS[name]?.();
  process.exit(await program?.main(readArguments()));
} catch (error) {
  printError(describeFailure(name, error));
  if (process.env.SLUICE_DEBUG && error instanceof Error) printError(`${error.stack}\n`);
  process.exit(error instanceof CommandError ? error.status : 1);
}
