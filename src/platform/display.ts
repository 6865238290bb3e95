// Whether a person is watching. sluice prints no colour, and moves the cursor only where this file allows it.
import { fstatSync, type Stats, statSync } from 'node:fs';

/** The input of nearly every batch job, whose steps are spared the loading of terminals and streams. */
export function isNullDevice(stats: Stats): boolean {
  return stats.isCharacterDevice() && stats.rdev === statSync('/dev/null', { throwIfNoEntry: false })?.rdev;
}

export function isTerminal(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isCharacterDevice() && !isNullDevice(stats) && process.getBuiltinModule('node:tty').isatty(fd);
}

/** Whether lines may be drawn again in place, with control sequences. */
export function canRedraw(fd: number): boolean {
  return process.env.TERM !== 'dumb' && isTerminal(fd);
}
