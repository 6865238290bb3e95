import { CommandError } from '../errors.ts';
import { parseArguments } from '../getopt.ts';
import { directiveWords, type ScriptLine, scriptLines, type Word } from './directive-words.ts';
import { foreignSettings } from './foreign-directives.ts';
import { BAD_OPTION_STATUS, type JobCommand, unusable } from './option.ts';
import { flagsOf, type Setting } from './settings.ts';
import { NO_HETEROGENEOUS_JOBS } from './table/step.ts';

/** `#SLURM` is the older spelling. */
const MARKER = /^#(SBATCH|SLURM)/;
const COMPONENT_SEPARATOR = /^(hetjob|packjob)$/i;

/**
 * The options in a script's `#SBATCH` lines, and then those in its `#PBS` or `#BSUB` lines.
 *
 * @param others The settings from outside the script, any of which may be `--ignore-pbs`.
 */
export function directiveSettings(
  command: JobCommand,
  script: { name: string; text: string },
  others: readonly Setting[],
): Setting[] {
  const settings = sbatchSettings(command, scriptLines(script));
  const ignoresForeign = [...settings, ...others].some(({ name }) => name === 'ignore-pbs');
  return ignoresForeign ? settings : [...settings, ...foreignSettings(command, scriptLines(script))];
}

/** The words of all the lines form one command line, so an argument may stand on the line after its option. */
function sbatchSettings(command: JobCommand, lines: Iterable<ScriptLine>): Setting[] {
  const words: Word[] = [];
  for (const line of lines) {
    if (line.isCommand) break;
    for (const word of directiveWords(line, MARKER)) words.push(word);
  }
  // Slurm's own complaints do not say where the fault is.
  const placeOf = command === 'sluice' ? (position: number): string | undefined => words[position]?.place : undefined;
  const { given, operands } = parseArguments(
    words.map(({ text }) => text),
    flagsOf(command),
    { program: command, stopAtOperand: true, usageStatus: BAD_OPTION_STATUS, placeOf },
  );
  const stray = words[words.length - operands.length];
  if (stray && COMPONENT_SEPARATOR.test(stray.text)) throw unusable(stray.place, NO_HETEROGENEOUS_JOBS);
  if (stray && placeOf) throw unusable(stray.place, `"${stray.text}" is not an option`);
  if (stray) throw new CommandError(`Invalid directive found in batch script: ${stray.text}`, BAD_OPTION_STATUS);
  const places = words.map(({ place }) => place);
  return given.map(({ flag, value = '', position }) => ({
    name: flag.option,
    text: value,
    source: 'script',
    place: places[position],
  }));
}
