import { CommandError } from './errors.ts';

const NOT_A_SCRIPT = [
  'This does not look like a batch script.  The first',
  'line must start with #! followed by the path to an interpreter.',
  'For instance: #!/bin/sh',
];

const EXPECTED_BREAKS = 'instead of expected UNIX line breaks (\\n).';

/** Each fault with its complaint, in the order that Slurm looks for them. */
const FAULTS: readonly (readonly [RegExp, readonly string[]])[] = [
  [/^$/, ['Batch script is empty!']],
  [/^[ \t\n\r\v\f]+$/, ['Batch script contains only whitespace!']],
  [/^\ufeff/, [...NOT_A_SCRIPT, 'The file starts with a byte order mark: save it as UTF-8 without one.']],
  [/^(?!#!)/, NOT_A_SCRIPT],
  [/\0/, ['The Slurm controller does not allow scripts that', "contain a NULL character '\\0'."]],
  [/\r\n/, ['Batch script contains DOS line breaks (\\r\\n)', EXPECTED_BREAKS]],
  // Slurm takes such a script for one long first line, and silently loses its directives.
  [/^[^\n]*\r/, ['Batch script contains Mac line breaks (\\r)', EXPECTED_BREAKS]],
];

export function checkScript(text: string): void {
  const fault = FAULTS.find(([pattern]) => pattern.test(text));
  if (fault) throw new CommandError(fault[1].join('\n'));
}

/** The script that `--wrap` stands for. */
export function wrapCommand(commandLine: string): string {
  return `#!/bin/sh\n# This script was created by sbatch --wrap.\n\n${commandLine}\n`;
}
