import { writeSync } from 'node:fs';
import { errorCode } from './system-error.ts';
import { encodeText } from './text.ts';

export const SIGPIPE_STATUS = 141;

/** Writes everything before it returns. `process.stdout` is slow to load, and loses output at exit. */
export function writeAll(fd: number, data: Uint8Array): void {
  for (let offset = 0; offset < data.length; ) {
    try {
      offset += writeSync(fd, data, offset);
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') throw error;
      Bun.sleepSync(1);
    }
  }
}

function printTo(fd: number, text: string): void {
  try {
    writeAll(fd, encodeText(text));
  } catch (error) {
    if (errorCode(error) === 'EPIPE') process.exit(SIGPIPE_STATUS);
    throw error;
  }
}

/** Adds no newline. */
export function print(text: string): void {
  printTo(1, text);
}

/** Adds no newline. */
export function printError(text: string): void {
  printTo(2, text);
}
