import { execFileSync } from 'node:child_process';
import { join, resolve } from 'node:path';

export const REPOSITORY = resolve(import.meta.dir, '../..');

let built: string | undefined;

/** The folder of the commands under test: SLUICE_TEST_COMMANDS, or else this checkout's build. */
export function commandFolder(): string {
  if (process.env.SLUICE_TEST_COMMANDS) return resolve(process.env.SLUICE_TEST_COMMANDS);
  built ??= execFileSync(join(REPOSITORY, 'bin/sluice'), ['--command-folder'], { encoding: 'utf8' }).trimEnd();
  return built;
}
