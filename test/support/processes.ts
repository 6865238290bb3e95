import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { until } from './until.ts';

/** A process can end, or turn out to be someone else's, at any moment. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** False for a zombie, which in a container may never be reaped. */
export function isAlive(pid: number): boolean {
  const status = attempt(() => readFileSync(`/proc/${pid}/status`, 'utf8'));
  return status !== undefined && !/^State:\s+[ZX]/m.test(status);
}

export function commandLineOf(pid: number): string[] {
  return attempt(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))?.split('\0') ?? [];
}

/** Gives how many of them were still there. */
export function signalAll(pids: readonly number[], signal: NodeJS.Signals): number {
  return pids.filter((pid) => attempt(() => process.kill(pid, signal))).length;
}

function belongsTo(pid: number, folder: string): boolean {
  const variables = attempt(() => readFileSync(`/proc/${pid}/environ`, 'utf8'))?.split('\0') ?? [];
  const places = variables.map((variable) => /^SLUICE_(?:HOME|STATE_DIR)=(.*)/s.exec(variable)?.[1]);
  places.push(attempt(() => readlinkSync(`/proc/${pid}/cwd`)));
  return places.some((place) => `${place}/`.startsWith(`${folder}/`));
}

/** The processes that work in a sandbox's folder or keep their sluice state there. */
export function processesIn(folder: string): number[] {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => Number.isInteger(pid) && pid !== process.pid && belongsTo(pid, folder));
}

export async function killProcessesIn(folder: string): Promise<void> {
  await until(() => {
    const left = processesIn(folder);
    signalAll(left, 'SIGKILL');
    return left.length === 0;
  }, `the processes in ${folder} to end`);
}
