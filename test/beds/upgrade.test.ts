import { expect, test } from 'bun:test';
import { agentPid, attemptsOf, GATED } from '../support/daemons.ts';
import { buildNextRelease } from '../support/next-release.ts';
import { Sandbox, until } from '../support/sandbox.ts';

test("the next release's controller serves this one's agents and commands, and its store is then refused here", async () => {
  await using sandbox = new Sandbox();
  const next = buildNextRelease(sandbox);
  await sandbox.createCluster('name: test\nnodes: [{names: "n[1-2]", cpus: 1}]');
  const running = await sandbox.submit('--wrap', `${GATED}; srun squeue -h -o %i >seen; exit 3`);
  await until(() => sandbox.exists('started'));
  const oldAgent = await agentPid(sandbox, 'n1');

  const { controller } = JSON.parse(await sandbox.output([next, 'cluster', 'update', '--json']));
  expect(controller.version).toEndWith('-next');
  sandbox.write('gate', '');
  await sandbox.waitForEnd(running);
  expect(await attemptsOf(sandbox, running)).toBe('FAILED|3:0');
  expect(sandbox.read('seen')).toBe(`${running}\n`);
  // The second node's agent is new, so this step joins an old srun, an old lead and a new peer.
  expect(await sandbox.output(['srun', '-N2', 'echo', 'ran'])).toBe('ran\nran');
  expect(await agentPid(sandbox, 'n1')).toBe(oldAgent);

  await sandbox.output(['sluice', 'cluster', 'stop']);
  expect((await sandbox.run(['squeue'])).stderr).toContain('from a newer sluice');
  await sandbox.output([next, 'cluster', 'delete', '--force']);
}, 300_000);
