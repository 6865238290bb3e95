import { expect, setDefaultTimeout, test } from 'bun:test';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive } from '../../support/processes.ts';
import { type Sandbox, until } from '../../support/sandbox.ts';
import { StandInController } from '../../support/stand-in-controller.ts';

setDefaultTimeout(60_000);

const SLEEPER = '#!/bin/sh\necho $$ >pid; exec sleep 300\n';
const GATED = '#!/bin/sh\nuntil [ -e gate ]; do sleep 0.01; done; exit 4\n';

async function sleeperPid(sandbox: Sandbox): Promise<number> {
  return Number(await until(() => sandbox.exists('pid') && sandbox.read('pid')));
}

test('without a controller a job goes on, and the next agent delivers its result', async () => {
  await using controller = new StandInController();
  const agent = await controller.startAgent();
  const job = await controller.launch({ script: GATED });
  await controller.link().call('retire');
  controller.goAway();
  const step = await controller.startStep(job, 'touch gate');
  await step.finished;
  expect((await agent.finished).status).toBe(0);

  controller.comeBack();
  await controller.startAgent();
  expect((await controller.ending(job)).exit).toEqual({ code: 4, signal: 0 });
});

test('a controller that died is started again, and hears of the runs', async () => {
  await using controller = new StandInController();
  const { sandbox } = controller;
  await controller.startAgent('n1', { reviveCommand: ['/bin/sh', '-c', ': >"$0"', sandbox.path('revived')] });
  const job = await controller.launch({ script: GATED });
  controller.goAway();
  await until(() => sandbox.exists('revived'));
  controller.comeBack();
  expect((await until(() => controller.hellos[1])).runs).toEqual([{ jobId: job.id, restarts: 0 }]);
});

test('a second agent leaves the folder to the first', async () => {
  await using controller = new StandInController();
  const first = await controller.startAgent();
  expect(await controller.spawnAgent().finished).toEqual({ status: 0, stdout: '', stderr: '' });
  expect(Number(controller.sandbox.read(join(controller.agentFolder(), 'agent.pid')))).toBe(first.pid);
});

test('TERM ends the agent with its jobs, which it reports', async () => {
  await using controller = new StandInController();
  const agent = await controller.startAgent();
  const job = await controller.launch({ script: SLEEPER });
  const pid = await sleeperPid(controller.sandbox);
  agent.kill();
  await agent.finished;
  expect(isAlive(pid)).toBe(false);
  expect((await controller.ending(job)).cause).toBe('nodeFailure');
});

test('deleting its folder ends the agent with its jobs', async () => {
  await using controller = new StandInController();
  const agent = await controller.startAgent();
  await controller.launch({ script: SLEEPER });
  const pid = await sleeperPid(controller.sandbox);
  rmSync(controller.agentFolder(), { recursive: true });
  await agent.finished;
  expect(isAlive(pid)).toBe(false);
});

test('a new agent kills what a killed one left, and the agent of another node does not', async () => {
  await using controller = new StandInController();
  const agent = await controller.startAgent();
  await controller.launch({ script: SLEEPER });
  const pid = await sleeperPid(controller.sandbox);
  agent.kill('SIGKILL');
  await agent.finished;
  await controller.startAgent('n2');
  expect(isAlive(pid)).toBe(true);
  await controller.startAgent();
  await until(() => !isAlive(pid));
});

test.each(['n1', 'n2'])('when the agent of %s dies, the other ends its tasks', async (victim) => {
  await using controller = new StandInController();
  const agents = { n1: await controller.startAgent('n1'), n2: await controller.startAgent('n2') };
  const job = await controller.launch({ nodes: ['n1', 'n2'] });
  await controller.startStep(job, `[ $SLURMD_NODENAME = ${victim} ] || echo $$ >pid; exec sleep 300`);
  const pid = await sleeperPid(controller.sandbox);
  agents[victim].kill('SIGKILL');
  await until(() => !isAlive(pid));
  const ending = victim === 'n2' ? await controller.ending(job) : undefined;
  expect(ending?.cause).toBe(victim === 'n2' ? 'nodeFailure' : undefined);
});
