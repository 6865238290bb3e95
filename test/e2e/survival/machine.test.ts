// What a machine can do to the daemons.

import { expect, test } from 'bun:test';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { agentPid, attemptsOf, controllerPid, GATED, stateFolder } from '../../support/daemons.ts';
import { isAlive, killProcessesIn, processesIn, signalAll } from '../../support/processes.ts';
import { Sandbox, until } from '../../support/sandbox.ts';

const TWO_NODES = 'name: test\nnodes: [{names: "n[1-2]", cpus: 2}]';

test('after a reboot, with its stale sockets and locks, running jobs are requeued and waiting ones run once', async () => {
  await using sandbox = new Sandbox();
  await sandbox.createCluster(TWO_NODES);
  const again = await sandbox.submit('-N2', '--wrap', `srun sh -c '${GATED}'; exit 5`);
  const once = await sandbox.submit('--no-requeue', '--wrap', 'touch too; sleep 300');
  const waiting = await sandbox.submit('-d', again, '--wrap', 'echo ran >>runs');
  await until(() => sandbox.exists('started') && sandbox.exists('too'));
  // Stopped first, so that none sees another die.
  signalAll(processesIn(sandbox.root), 'SIGSTOP');
  await killProcessesIn(sandbox.root);
  expect(sandbox.exists(join(stateFolder(sandbox), 'controller.sock'))).toBe(true);

  sandbox.write('gate', '');
  await sandbox.waitForEnd(waiting);
  expect(await attemptsOf(sandbox, again)).toBe('NODE_FAIL|0:0\nFAILED|5:0');
  expect(await attemptsOf(sandbox, once)).toBe('NODE_FAIL|0:0');
  expect(sandbox.read('runs')).toBe('ran\n');
});

test('when everything is stopped and continued, jobs and waiting commands go on', async () => {
  await using sandbox = new Sandbox();
  await sandbox.createCluster(TWO_NODES);
  const srun = sandbox.spawn(['srun', '-N2', 'sh', '-c', `${GATED}; echo done`]);
  await until(() => sandbox.exists('started'));
  const everything = processesIn(sandbox.root);
  signalAll(everything, 'SIGSTOP');
  const sbatch = sandbox.spawn(['sbatch', '--wait', '--wrap', 'exit 4']);
  sandbox.write('gate', '');
  // Longer than an agent waits before it starts another controller.
  await Bun.sleep(1500);
  signalAll(everything, 'SIGCONT');
  expect(await srun.finished).toMatchObject({ status: 0, stdout: 'done\ndone\n' });
  expect((await sbatch.finished).status).toBe(4);
  expect(await attemptsOf(sandbox, '1,2')).toBe('COMPLETED|0:0\nFAILED|4:0');
});

test('sockets that are removed under running daemons are made again', async () => {
  await using sandbox = new Sandbox();
  await sandbox.output(['srun', 'true']);
  const pid = await controllerPid(sandbox);
  const state = stateFolder(sandbox);
  const sockets = readdirSync(state).flatMap((name) => (name.endsWith('.sock') ? join(state, name) : []));
  expect(sockets).toHaveLength(2);
  for (const socket of sockets) rmSync(socket);
  await until(() => sockets.every((socket) => sandbox.exists(socket)));
  expect(await sandbox.output(['srun', 'echo', 'ran'])).toBe('ran');
  expect(await controllerPid(sandbox)).toBe(pid);
});

test("a killed agent's tasks are ended even if their job has ended before a controller hears of it", async () => {
  await using sandbox = new Sandbox();
  await sandbox.createCluster(TWO_NODES);
  const task = '[ $SLURM_NODEID = 0 ] || { echo $$ >new; mv new pid; }; exec sleep 300';
  const job = await sandbox.submit('-N2', '--no-requeue', '--wrap', `srun sh -c '${task}'`);
  await until(() => sandbox.exists('pid'));
  const lead = await agentPid(sandbox, 'n1');
  await sandbox.output(['sluice', 'cluster', 'stop']);
  process.kill(await agentPid(sandbox, 'n2'), 'SIGKILL');
  await until(() => !isAlive(lead));
  await sandbox.waitForEnd(job);
  await until(() => !isAlive(Number(sandbox.read('pid'))));
  expect(await attemptsOf(sandbox, job)).toStartWith('NODE_FAIL');
});
