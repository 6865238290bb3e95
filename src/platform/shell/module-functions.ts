// `module` and `ml` change the shell that calls them, so they are functions, which run what a program prints.
import { existsSync } from 'node:fs';

/** Holds that program's path. The functions may be inherited by a process on another machine. */
export const MODULE_PROGRAM_VARIABLE = 'SLUICE_MODULE_PROGRAM';
/** What Lmod and Environment Modules name their own programs in, once they have been started. */
export const SYSTEM_PROGRAM_VARIABLES = ['LMOD_CMD', 'MODULES_CMD'];
/** The files with which a login shell starts them. */
const SYSTEM_PROFILES = ['lmod.sh', 'z00_lmod.sh', 'modules.sh'].map((name) => `/etc/profile.d/${name}`);
const FUNCTIONS = ['module', 'ml'] as const;

type ModuleFunction = (typeof FUNCTIONS)[number];

/** Shell code that does what the program answers to these words, which are shell code too. */
export function obeyModuleProgram(words: string): string {
  return `eval "$("$${MODULE_PROGRAM_VARIABLE}" ${words} || echo false)"`;
}

function functionBody(name: ModuleFunction): string {
  return `() { ${obeyModuleProgram(`${name} "$@"`)}; }`;
}

/** Shell code. It replaces the functions of Lmod and Environment Modules, which ours call on, and spares any other. */
export const DEFINE_MODULE_FUNCTIONS = [
  `if [ -n "${SYSTEM_PROGRAM_VARIABLES.map((name) => `\${${name}-}`).join('')}" ] || ! command -v module >/dev/null; then`,
  // An alias would be expanded even in the definition, and `eval` keeps that from being parsed.
  ...FUNCTIONS.map((name) => `alias ${name} >/dev/null || eval '${name}${functionBody(name)}';`),
  'fi',
].join(' ');

/** The functions as bash exports them, with which it has them even in its start-up files. */
export function exportedModuleFunctions(): Record<string, string> {
  return Object.fromEntries(FUNCTIONS.map((name) => [`BASH_FUNC_${name}%%`, functionBody(name)]));
}

export function systemProfile(): string | undefined {
  return SYSTEM_PROFILES.find((path) => existsSync(path));
}

/** Whether shell code may call the functions, itself or in a file that it reads. */
export function mayUseModules(code: string): boolean {
  return /(?<![\w./-])(module|ml)(?![\w./=-])|(^|[;&|])[ \t]*(\.|source)[ \t]/m.test(code);
}
