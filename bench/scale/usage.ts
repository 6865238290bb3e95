import { readdirSync, readFileSync } from 'node:fs';

/** In bytes, of several processes together. `VmRSS` counts the pages that they share once for each; `Pss` does not. */
export function memoryOf(pids: readonly number[], measure: 'VmRSS' | 'VmHWM' | 'Pss'): number {
  const file = measure === 'Pss' ? 'smaps_rollup' : 'status';
  const field = new RegExp(`^${measure}:\\s*(\\d+)`, 'm');
  return pids.reduce(
    (sum, pid) => sum + 1024 * Number(field.exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))?.[1]),
    0,
  );
}

/** For each thread of these processes, the milliseconds that it has run. */
export function cpuTimes(pids: readonly number[]): Map<string, number> {
  const threads = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`));
  return new Map(threads.map((path) => [path, Number.parseInt(readFileSync(`${path}/schedstat`, 'utf8'), 10) / 1e6]));
}
