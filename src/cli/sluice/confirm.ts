import { createInterface } from 'node:readline';
import { isatty } from 'node:tty';
import { printError } from '../../platform/stdio.ts';

export function canAsk(): boolean {
  return isatty(0) && isatty(2);
}

export async function confirm(question: string): Promise<boolean> {
  printError(`${question} [y/N] `);
  for await (const answer of createInterface({ input: process.stdin })) return /^y(es)?$/i.test(answer.trim());
  return false;
}
