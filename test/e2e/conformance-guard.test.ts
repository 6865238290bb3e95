import { expect, test } from 'bun:test';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../support/repository.ts';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

test('no conformance case runs unless the Slurm names lead to the sluice under test', async () => {
  sandbox.write('commands/sluice', '#!/bin/sh\n# Its `env` puts nothing on the PATH.\n');
  sandbox.write('cases/area/case.sh', `touch '${sandbox.path('ran')}'`);
  const outcome = await sandbox.run([join(REPOSITORY, 'test/conformance/run-on-sluice'), '--cases', 'cases'], {
    env: { SLUICE_TEST_COMMANDS: sandbox.path('commands') },
  });
  expect(outcome).toMatchObject({ status: 2, stderr: 'run-on-sluice: sacct is not the sluice under test\n' });
  expect(sandbox.exists('ran')).toBe(false);
  expect(readdirSync(join(sandbox.root, 'tmp'))).toEqual([]);
});
