import { dlopen } from 'bun:ffi';
import { closeSync, existsSync, openSync } from 'node:fs';

const EXCLUSIVE_WITHOUT_WAITING = 2 | 4;

let flock: ((fd: number, operation: number) => number) | undefined;

export interface Lock {
  release(): void;
}

/** Takes a file's lock unless someone has it. The kernel releases it when this process ends, however it ends. */
export function tryLock(path: string): Lock | undefined {
  const library = process.platform === 'darwin' ? 'libSystem.B.dylib' : 'libc.so.6';
  flock ??= dlopen(library, { flock: { args: ['i32', 'i32'], returns: 'i32' } }).symbols.flock;
  const fd = openSync(path, 'a', 0o600);
  if (flock(fd, EXCLUSIVE_WITHOUT_WAITING) === 0) return { release: () => closeSync(fd) };
  closeSync(fd);
  return undefined;
}

export function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const lock = tryLock(path);
  lock?.release();
  return lock === undefined;
}
