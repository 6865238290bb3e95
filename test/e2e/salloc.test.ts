import { expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

test("the user's shell has job control, and outlives the allocation that its foreground job does not", async () => {
  const salloc = sandbox.spawn(['salloc', '-J', 'session'], { terminal: true });
  await salloc.waitForOutput('Granted job allocation');
  salloc.write('sh -c "echo first-$((1 + 1)); exec sleep 300"\n');
  await salloc.waitForOutput('first-2');
  salloc.write('\x1a');
  await salloc.waitForOutput('Stopped');
  salloc.write('kill -KILL %1; sh -c "echo second-$((1 + 1)); exec sleep 300"\n');
  await salloc.waitForOutput('second-2');
  await sandbox.output(['scancel', '-n', 'session']);
  await salloc.waitForOutput(/has been revoked[^]*Hangup/);
  salloc.write('exit 5\n');
  const { status, stdout } = await salloc.finished;
  expect(status).toBe(5);
  expect(stdout).not.toContain('Relinquishing');
});

test('--kill-command signals the command when the allocation is revoked', async () => {
  const script = `trap 'exit 8' USR1; scancel "$SLURM_JOB_ID"; while sleep 0.05; do :; done`;
  expect((await sandbox.run(['salloc', '--kill-command=USR1', 'bash', '-c', script])).status).toBe(8);
});

test('a hang-up reaches the command and gives the allocation back', async () => {
  const script = `trap 'echo hung up; exit' HUP; echo ready; while sleep 0.05; do :; done`;
  const salloc = sandbox.spawn(['salloc', '-J', 'hung', 'bash', '-c', script]);
  await salloc.waitForOutput('ready');
  salloc.kill('SIGHUP');
  expect(await salloc.finished).toMatchObject({ status: 1, stdout: 'ready\nhung up\n' });
  expect(await sandbox.output(['squeue', '-h', '-n', 'hung'])).toBe('');
});

test('steps start while the controller is stopped, and do not start it', async () => {
  const script = 'sluice cluster stop >/dev/null 2>&1; SLUICE_HOME=/dev/null/nowhere srun echo ran';
  expect(await sandbox.output(['salloc', 'bash', '-c', script])).toBe('ran');
});
