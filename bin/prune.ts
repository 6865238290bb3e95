/** Each build takes about 160 MB, so the ones that nothing can still need are removed. */
import { readdirSync, readFileSync, readlinkSync, realpathSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

/** Covers the time between the launcher's choice of a build and the processes that come of it. */
const KEEP_AFTER_LAUNCH_MS = 15 * MINUTE_MS;
/** A PATH that `sluice env` changed cannot be seen from outside the shell, so only long disuse shows that it is gone. */
const KEEP_ON_PATH_MS = 30 * DAY_MS;

const BUILD_NAME = /^\d+-\d+$/;

function orNothing(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

/** The program and the environment of each process that we may look at. Without /proc there is no local engine. */
function describeProcesses(): string[] {
  if (!statSync('/proc/self', { throwIfNoEntry: false })) return [];
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => [
      orNothing(() => readlinkSync(`/proc/${pid}/exe`)),
      orNothing(() => readFileSync(`/proc/${pid}/environ`, 'utf8')),
    ]);
}

function timeOf(path: string, kind: 'mtimeMs' | 'atimeMs'): number {
  return statSync(path, { throwIfNoEntry: false })?.[kind] ?? 0;
}

function isRecent(build: string, now: number): boolean {
  const binary = join(build, 'sluice');
  const launched = Math.max(timeOf(binary, 'mtimeMs'), timeOf(join(build, '.launched'), 'mtimeMs'));
  if (now - launched < KEEP_AFTER_LAUNCH_MS) return true;
  const putOnPath = timeOf(join(build, '.on-path'), 'mtimeMs');
  // The Slurm names bypass the launcher, so the binary's access time is the only sign of their use.
  return putOnPath > 0 && now - Math.max(putOnPath, timeOf(binary, 'atimeMs')) < KEEP_ON_PATH_MS;
}

/** Keeps a build that a process runs or has on its PATH, that was launched just now, or that a shell may hold. */
export function pruneBuilds(cache: string): void {
  const now = Date.now();
  const processes = describeProcesses();
  for (const name of readdirSync(cache).filter((entry) => BUILD_NAME.test(entry))) {
    const build = join(cache, name);
    // SLUICE_CACHE_DIR may hold other things than builds.
    if (orNothing(() => readlinkSync(join(build, 'sbatch'))) !== 'sluice') continue;
    const paths = [build, realpathSync(build)];
    const inUse = processes.some((text) => paths.some((path) => text.includes(path)));
    if (!inUse && !isRecent(build, now)) rmSync(build, { recursive: true, force: true });
  }
}
