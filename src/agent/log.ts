import { printError } from '../platform/stdio.ts';

/** The engine points standard error at the agent's log. */
export function log(message: string): void {
  printError(`${new Date().toISOString()} ${message}\n`);
}
