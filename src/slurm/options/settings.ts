// Finds options on a command line and in the environment, without yet reading their values.

import { type Flag, type GivenFlag, parseArguments } from '../getopt.ts';
import { strictly, type Tolerate } from '../repair.ts';
import type { Environment } from '../request.ts';
import { BAD_OPTION_STATUS, type JobCommand, unusable, variablesOf } from './option.ts';
import { type OptionFlag, standIn } from './site-options.ts';
import { NO_HETEROGENEOUS_JOBS } from './table/step.ts';
import { type OptionName, optionsOf } from './table.ts';

export type Source = 'script' | 'environment' | 'command-line';

/** One mention of an option. */
export interface Setting {
  name: OptionName;
  /** Its argument; empty if there is none. */
  text: string;
  source: Source;
  /** The script's line or the variable's name, for messages. */
  place?: string;
  /** The number of the script's line. */
  line?: number;
}

/** A `sluice` verb's own flags, which hide any of Slurm's that have the same name. */
export interface Verb<F extends Flag> {
  /** As in `sluice run`. */
  program: string;
  usageStatus: number;
  flags: readonly F[];
}

export interface CommandLine<F extends Flag = never> {
  command: JobCommand;
  settings: Setting[];
  operands: string[];
  /** Those of the verb's own flags that were given. */
  verbFlags: GivenFlag<F>[];
}

/** By name, which is the order in which the candidates for an ambiguous prefix are listed. */
export function flagsOf(command: JobCommand): OptionFlag[] {
  return optionsOf(command)
    .flatMap(({ name, long, option: { short, aliases = [], value, since } }) => [
      { option: name, long, short, argument: value.argument, inFullOnly: since !== undefined },
      ...aliases.map((alias) => ({ option: name, long: alias, argument: value.argument })),
    ])
    .sort((a, b) => (a.long < b.long ? -1 : 1));
}

/** Options end at the first operand: what follows belongs to the script or the command. */
export function parseCommandLine<F extends Flag = never>(
  command: JobCommand,
  args: readonly string[],
  tolerate: Tolerate = strictly,
  verb?: Verb<F>,
): CommandLine<F> {
  const { program = command, usageStatus = BAD_OPTION_STATUS, flags: own = [] } = verb ?? {};
  const isOwn = (flag: Flag): flag is F => own.some(({ long }) => long === flag.long);
  const flags = flagsOf(command).filter((flag): boolean => !isOwn(flag));
  const { given, operands } = parseArguments<F | OptionFlag>(args, [...own, ...flags], {
    program,
    usageStatus,
    stopAtOperand: true,
    standIn: (option) => standIn(option, flags, {}, tolerate),
  });
  if (operands[0] === ':' || (command === 'srun' && operands.includes(':'))) {
    throw unusable(undefined, NO_HETEROGENEOUS_JOBS);
  }
  const line: CommandLine<F> = { command, settings: [], operands, verbFlags: [] };
  for (const { flag, ...rest } of given) {
    if (isOwn(flag)) line.verbFlags.push({ flag, ...rest });
    else if (flag.option) line.settings.push({ name: flag.option, text: rest.value ?? '', source: 'command-line' });
  }
  return line;
}

/** A variable turns an option without an argument on if it is empty, `yes`, or a number other than zero. */
function meansOn(text: string): boolean {
  return /^(|yes|0*[1-9]\d*)$/i.test(text);
}

export function environmentSettings(command: JobCommand, environment: Environment): Setting[] {
  return optionsOf(command).flatMap(({ name, option }): Setting[] => {
    const place = variablesOf(option, command).findLast((variable) => environment[variable] !== undefined);
    if (place === undefined) return [];
    const text = environment[place] ?? '';
    if (option.value.argument !== 'none') return [{ name, text, source: 'environment', place }];
    return meansOn(text) ? [{ name, text: '', source: 'environment', place }] : [];
  });
}
