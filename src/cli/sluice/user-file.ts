import { closeSync, openSync, readSync } from 'node:fs';
import { errorCode } from '../../platform/system-error.ts';
import { CommandError } from '../../slurm/errors.ts';

export function readUserFile(path: string, limit: number): Uint8Array {
  const buffer = Buffer.allocUnsafe(limit + 1);
  let length = 0;
  try {
    const fd = openSync(path, 'r');
    for (let count = 1; count > 0 && length <= limit; length += count) {
      count = readSync(fd, buffer, length, buffer.length - length, null);
    }
    closeSync(fd);
  } catch (error) {
    throw new CommandError(`cannot read ${path}: ${errorCode(error)}`);
  }
  if (length > limit) throw new CommandError(`${path} is larger than ${limit} bytes`);
  return buffer.subarray(0, length);
}
