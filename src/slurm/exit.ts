import type { Exit } from './job.ts';

export const SUCCESS: Exit = { code: 0, signal: 0 };

export function isFailure({ code, signal }: Exit): boolean {
  return code !== 0 || signal !== 0;
}

/** Any signal is worse than any exit code. */
export function worseExit(a: Exit, b: Exit): Exit {
  return (b.signal - a.signal || b.code - a.code) > 0 ? b : a;
}
