import { KubeError } from './errors.ts';

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 10_000;

/** Waits after the given number of failures in a row: as long as the server asked, or else ever longer. */
export function backOff(failures: number, error: unknown, signal?: AbortSignal): Promise<void> {
  const asked = error instanceof KubeError ? error.retryAfterSeconds : undefined;
  const pause = asked ? asked * 1000 : FIRST_PAUSE_MS * 2 ** (failures - 1) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', finish);
      resolve();
    };
    const timer = setTimeout(finish, Math.min(pause, LONGEST_PAUSE_MS));
    if (signal?.aborted) finish();
    else signal?.addEventListener('abort', finish);
  });
}
