// Jobs must find `srun` and its kin even in a login shell, where /etc/profile may set PATH afresh. Each kind of
// shell offers a different moment after that to put them back.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Environment } from '../../slurm/request.ts';

const HOOK_NAME = 'sluice-shell-hook';
const CHAINED_HOOK_VARIABLE = 'SLUICE_BASH_ENV';
const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
/** Unlike bash, these read no file of our choosing unless they are interactive. */
const SHELLS_WITHOUT_HOOK = new Set(['sh', 'dash', 'ash', 'ksh', 'mksh', 'zsh']);

function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

export class SlurmNames {
  private readonly hook: string;
  /** Shell code, which leaves no trace under `set -x`. */
  private readonly restorePath: string;

  /** @param commands The folder that holds the names. */
  constructor(
    private readonly commands: string,
    privateDirectory: string,
  ) {
    const folder = quote(commands);
    this.restorePath = `{ case :\${PATH-}: in *:${folder}:*) ;; *) PATH=${folder}:\${PATH-} ;; esac; } 2>/dev/null`;
    this.hook = join(privateDirectory, HOOK_NAME);
    const chained = `"\${${CHAINED_HOOK_VARIABLE}-}"`;
    writeFileSync(this.hook, `if { [ -r ${chained} ]; } 2>/dev/null; then . ${chained}; fi; ${this.restorePath}\n`);
  }

  /** The variables to set on top of a process's own. */
  variables(
    { PATH = DEFAULT_PATH, BASH_ENV, ENV, PROMPT_COMMAND = '' }: Environment,
    interactive: boolean,
  ): Environment {
    const variables: Environment = {
      PATH: [this.commands, ...PATH.split(':').filter((folder) => folder !== this.commands)].join(':'),
      BASH_ENV: this.hook,
    };
    if (BASH_ENV && basename(BASH_ENV) !== HOOK_NAME) variables[CHAINED_HOOK_VARIABLE] = BASH_ENV;
    if (!interactive) return variables;
    variables.ENV = ENV ?? this.hook;
    if (!PROMPT_COMMAND.includes(this.restorePath)) {
      variables.PROMPT_COMMAND = [this.restorePath, PROMPT_COMMAND].filter(Boolean).join('; ');
    }
    return variables;
  }

  /** Rewrites `sh -l script` and `sh -lc command`, and gives nothing for any other command line. */
  throughLoginShell([shell = '', ...rest]: readonly string[]): string[] | undefined {
    if (!SHELLS_WITHOUT_HOOK.has(basename(shell))) return undefined;
    const operandAt = rest.findIndex((word) => !/^(-[A-Za-z]+|--login)$/.test(word));
    if (operandAt < 0) return undefined;
    const options = rest.slice(0, operandAt);
    const [operand = '', ...args] = rest.slice(operandAt);
    const has = (letter: string): boolean => options.some((word) => word.replace('--login', '-l').includes(letter));
    if (!has('l') || has('o') || has('s') || operand.startsWith('-')) return undefined;
    if (has('c')) return [shell, ...options, `${this.restorePath}; ${operand}`, ...args];
    const script = operand.includes('/') ? operand : `./${operand}`;
    return [shell, ...options, '-c', `${this.restorePath}; . ${quote(script)}`, operand, ...args];
  }
}
