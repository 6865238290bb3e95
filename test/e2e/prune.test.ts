import { expect, test } from 'bun:test';
import { copyFileSync, existsSync, mkdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pruneBuilds } from '../../bin/prune.ts';
import { useSandbox } from '../support/sandbox.ts';
import { ToyInstallation } from '../support/toy-installation.ts';

const sandbox = useSandbox();
const cache = sandbox.path('cache');
let builds = 0;

function daysAgo(days: number) {
  return new Date(Date.now() - days * 86_400_000);
}

/** A build from long ago, whose binary is bash. The ages are in days. */
function oldBuild(ages: { '.launched'?: number; '.on-path'?: number }, lastRun = 100) {
  const build = join(cache, `${++builds}-0`);
  mkdirSync(build, { recursive: true });
  copyFileSync('/bin/bash', join(build, 'sluice'));
  utimesSync(join(build, 'sluice'), daysAgo(lastRun), daysAgo(100));
  symlinkSync('sluice', join(build, 'sbatch'));
  for (const [mark, age] of Object.entries(ages)) {
    writeFileSync(join(build, mark), '');
    utimesSync(join(build, mark), daysAgo(age), daysAgo(age));
  }
  return build;
}

function survives(build: string) {
  pruneBuilds(cache);
  return existsSync(build);
}

test('a build stays for a while after it was launched', () => {
  expect(survives(oldBuild({ '.launched': 0 }))).toBe(true);
  expect(survives(oldBuild({ '.launched': 1 }))).toBe(false);
});

test('a build that a shell may have on its PATH stays until it has been idle for a month', () => {
  expect(survives(oldBuild({ '.on-path': 29 }))).toBe(true);
  expect(survives(oldBuild({ '.on-path': 60 }, 29))).toBe(true);
  expect(survives(oldBuild({ '.on-path': 31 }))).toBe(false);
});

test.each([
  ['a daemon runs it', (build: string) => ({ shell: join(build, 'sbatch'), env: {} })],
  ['a job has it on its PATH', (build: string) => ({ shell: '/bin/bash', env: { PATH: `${build}:/bin` } })],
])('a build stays for as long as %s', async (_, describeUser) => {
  const build = oldBuild({});
  const { shell, env } = describeUser(build);
  const user = sandbox.spawn([shell, '-c', 'echo ready; read -r'], { env });
  await user.waitForOutput('ready');
  expect(survives(build)).toBe(true);
  user.endInput();
  await user.finished;
  expect(survives(build)).toBe(false);
});

test('a folder that is not a build stays', () => {
  expect(survives(sandbox.write('cache/2024-01/notes', ''))).toBe(true);
});

test('the launcher prunes when it compiles, and marks the build that `env` hands out', async () => {
  const toy = new ToyInstallation(sandbox);
  const env = { SLUICE_CACHE_DIR: cache };
  const unused = oldBuild({});
  const build = await sandbox.output([toy.launcher, '--command-folder'], { env });
  expect(existsSync(unused)).toBe(false);
  expect(existsSync(join(build, '.on-path'))).toBe(false);
  await sandbox.output([toy.launcher, 'env'], { env });
  expect(existsSync(join(build, '.on-path'))).toBe(true);
});
