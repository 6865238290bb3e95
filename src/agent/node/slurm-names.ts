// Jobs must find `srun` and its kin even in a login shell, where /etc/profile may set PATH afresh. Each kind of
// shell offers a different moment after that to put them back.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Environment } from '../../slurm/request.ts';

const HOOK_NAME = 'sluice-shell-hook';
const CHAINED_HOOK_VARIABLE = 'SLUICE_BASH_ENV';
const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
/** These read no file of our choosing before a script. Bash does, unless it is told to be interactive. */
const SHELLS_WITHOUT_HOOK = new Set(['sh', 'dash', 'ash', 'ksh', 'mksh', 'zsh']);
const CHAINED_HOOK = `"\${${CHAINED_HOOK_VARIABLE}-}"`;
const RUN_CHAINED_HOOK = `if { [ -r ${CHAINED_HOOK} ]; } 2>/dev/null; then . ${CHAINED_HOOK}; fi`;

/** For a bash script that itself sets PATH or reads /etc/profile, trusting Slurm to be in /usr/bin. */
function lastResort(quotedFolder: string): string {
  return `command_not_found_handle() {
  { set +x; } 2>/dev/null
  if [ -f ${quotedFolder}/"$1" ]; then exec ${quotedFolder}/"$@"; fi
  printf '%s: line %s: %s: command not found\\n' "\${BASH_SOURCE[1]:-$0}" "\${BASH_LINENO[0]}" "$1" >&2
  return 127
}`;
}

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
    writeFileSync(this.hook, [RUN_CHAINED_HOOK, this.restorePath, lastResort(folder), ''].join('\n'));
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
    const operandAt = rest.findIndex((word) => !/^(-[A-Za-z]+|--login)$/.test(word));
    if (operandAt < 0) return undefined;
    const options = rest.slice(0, operandAt);
    const [operand = '', ...args] = rest.slice(operandAt);
    const has = (letter: string): boolean => options.some((word) => word.replace('--login', '-l').includes(letter));
    const lacksHook = basename(shell) === 'bash' ? has('i') : SHELLS_WITHOUT_HOOK.has(basename(shell));
    if (!lacksHook || !has('l') || has('o') || has('s') || operand.startsWith('-')) return undefined;
    if (has('c')) return [shell, ...options, `${this.restorePath}; ${operand}`, ...args];
    const script = operand.includes('/') ? operand : `./${operand}`;
    return [shell, ...options, '-c', `${this.restorePath}; . ${quote(script)}`, operand, ...args];
  }
}
