import { beforeAll, expect, test } from 'bun:test';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { controllerPid, stateFolder } from '../support/daemons.ts';
import { complaints } from '../support/doctor.ts';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const clusterFile = join(sandbox.home, 'config/clusters/test.yaml');
const scontrol = (...args: string[]) => sandbox.output(['scontrol', 'update', ...args]);

beforeAll(() => sandbox.createCluster('nodes: [{names: "n[1-2]", cpus: 1}]'));

test('a good cluster has no fault', async () => {
  const report = await sandbox.output(['sluice', 'doctor']);
  expect(report).toMatch(/^ok +nodes +2 nodes in service$/m);
  expect(report).toMatch(/^ok +applied /m);
  expect(report).toContain('0 faults');
  expect((await sandbox.run(['sluice', 'doctor', '--timeout', 'soon'])).status).toBe(2);
});

test("it names the faults of the user's own set-up", async () => {
  expect(await complaints(sandbox, ['--cluster', 'tset'])).toMatch(/^failed cluster: .*"test"/m);
  sandbox.write('other/config/config.yaml', 'zone: [');
  sandbox.write('other/state', 'a file');
  sandbox.write('bin/sbatch', '#!/bin/sh\n');
  sandbox.write('bin/nvidia-smi', '#!/bin/sh\nexit 9\n');
  const env = { SLUICE_HOME: sandbox.path('other'), PATH: `${sandbox.path('bin')}:${sandbox.env.PATH}` };
  expect((await complaints(sandbox, ['--cluster', 'local'], env)).split('\n')).toEqual([
    expect.stringMatching(/^failed settings: .*config\.yaml/),
    expect.stringMatching(/^warning commands: sbatch is .*bin\/sbatch/),
    expect.stringMatching(/^failed state: .*other\/state is not a folder/),
    expect.stringMatching(/^warning gpus: .*nvidia-smi fails/),
  ]);
});

test('it names a cluster file that is broken, or has not been applied', async () => {
  const good = sandbox.read(clusterFile);
  sandbox.write(clusterFile, `${good}\nkilWait: 3\n`);
  expect(await complaints(sandbox)).toMatch(/^failed file: .*test\.yaml:\d+: unknown key "kilWait"/m);
  sandbox.write(clusterFile, `${good}\nkillWait: 3\n`);
  expect(await complaints(sandbox)).toMatch(/^warning applied: .*cluster update/m);
  sandbox.write(clusterFile, good);
});

test('it names nodes and partitions that take no jobs', async () => {
  await scontrol('nodename=n1', 'state=drain', 'reason=fan');
  expect(await complaints(sandbox)).toContain('warning nodes: n1 drained (fan)');
  await scontrol('nodename=n2', 'state=down', 'reason=power');
  await scontrol('partitionname=compute', 'state=down');
  const found = await complaints(sandbox);
  expect(found).toContain('failed nodes: none takes jobs: n1 drained (fan), n2 down (power)');
  expect(found).toContain('failed partitions: none can run a job: compute is DOWN');
});

test('it names a controller that hangs, is stopped, or has a damaged store', async () => {
  const pid = await controllerPid(sandbox);
  process.kill(pid, 'SIGSTOP');
  const hanging = await complaints(sandbox, ['--timeout=2']).finally(() => process.kill(pid, 'SIGCONT'));
  expect(hanging).toMatch(/^failed controller: no answer in 2 s: .*suspended/m);

  await sandbox.output(['sluice', 'cluster', 'stop']);
  expect(await complaints(sandbox)).toMatch(/^failed started: .*cluster start/m);
  expect(await sandbox.output(['sluice', 'cluster', 'list'])).toMatch(/test.*stopped/);

  truncateSync(join(stateFolder(sandbox), 'jobs.db'), 0);
  await sandbox.bash(`rm '${stateFolder(sandbox)}/stopped'`);
  expect(await complaints(sandbox)).toMatch(/^failed controller: .*jobs\.db is damaged/m);
});
