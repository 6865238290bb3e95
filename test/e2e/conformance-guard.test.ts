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

test('a listed case must run to its end and differ, and any other must pass', async () => {
  const cases = { differs: 'echo other', passes: 'echo same', stops: 'die now', unlisted: 'echo other' };
  for (const [name, script] of Object.entries(cases)) {
    sandbox.write(`listed/a/${name}.sh`, script);
    sandbox.write(`listed/a/${name}.out`, 'same\n');
  }
  sandbox.write('except', 'a/differs node names\na/passes node names\na/stops node names\n');
  const run = [join(REPOSITORY, 'test/conformance/run'), '--cases', 'listed', '--except', 'except'];
  expect(await sandbox.run([process.execPath, ...run])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/1 differ as listed\nfailed: a\/passes a\/stops a\/unlisted\n0 passed, 3 failed\n$/),
  });
});
