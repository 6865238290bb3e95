import { copyFileSync, existsSync, fstatSync, ftruncateSync, openSync, renameSync, rmSync } from 'node:fs';
import { jsonLines, type LogSink } from './log.ts';
import { writeAll } from './stdio.ts';

interface Rotation {
  /** In megabytes. */
  maxSize?: number;
  /** How many older files stay, as `NAME.1` (the newest) and so on. */
  keep?: number;
}

function shiftOlder(path: string, keep: number): void {
  for (let number = Math.max(keep, 1); existsSync(`${path}.${number}`); number++) rmSync(`${path}.${number}`);
  for (let number = keep - 1; number >= 1; number--) {
    if (existsSync(`${path}.${number}`)) renameSync(`${path}.${number}`, `${path}.${number + 1}`);
  }
}

/** A line of JSON for each record. For the one process that writes this file. */
export function rotatingLog(path: string, { maxSize = 10, keep = 5 }: Rotation = {}): LogSink {
  let fd: number | undefined;
  return (records) => {
    fd ??= openSync(path, 'a', 0o600);
    if (fstatSync(fd).size >= maxSize * 1024 ** 2) {
      // Copied and emptied rather than renamed, since it is also the daemon's standard error, where a crash is told.
      try {
        shiftOlder(path, keep);
        if (keep > 0) copyFileSync(path, `${path}.1`);
      } finally {
        ftruncateSync(fd);
      }
    }
    writeAll(fd, Buffer.from(jsonLines(records)));
  };
}
