import { printError } from './stdio.ts';

/** A daemon's standard error is its log. A full disk must not turn a remark into a failure. */
export function log(message: string): void {
  try {
    printError(`${new Date().toISOString()} ${message}\n`);
  } catch {
    // There is nowhere else to say it.
  }
}
