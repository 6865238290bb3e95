import { expect, test } from 'bun:test';
import { until, useSandbox } from '../../support/sandbox.ts';

const sandbox = useSandbox();

test("a cancelled job's output says that it and its step were cancelled", async () => {
  const job = await sandbox.submit('-o', 'cancelled', '--wrap', 'srun sh -c "touch up; exec sleep 300"; echo survived');
  await until(() => sandbox.exists('up'));
  await sandbox.output(['scancel', job]);
  await sandbox.waitForEnd(job);
  const output = sandbox.read('cancelled');
  expect(output).toContain(`*** JOB ${job} ON `);
  expect(output).toContain(`*** STEP ${job}.0 ON `);
  expect(output).not.toContain('survived');
});

test('a job that takes more memory than it asked for ends as OUT_OF_MEMORY', async () => {
  const job = await sandbox.submit('--mem=50M', '-o', 'greedy', '--wrap', 'dd if=/dev/zero of=/dev/null bs=150M');
  await sandbox.waitForEnd(job);
  expect(await sandbox.output(['sacct', '-nP', '-j', job, '-o', 'State,ExitCode'])).toBe(
    'OUT_OF_MEMORY|0:125\nOUT_OF_MEMORY|0:125',
  );
  expect(sandbox.read('greedy')).toContain('oom_kill event');
});

test('a login shell under --export=NONE can start steps', async () => {
  const script = sandbox.write('login.sh', '#!/bin/bash -l\nsrun sh -lc "squeue -h -j $SLURM_JOB_ID -o %T"\n');
  await sandbox.waitForEnd(await sandbox.submit('--export=NONE', '-o', 'login', script));
  expect(sandbox.read('login')).toEndWith('RUNNING\n');
});
