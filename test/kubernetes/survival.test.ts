// One cluster's misfortunes, in order. A node's loss is in faults.test.ts.

import { expect, test } from 'bun:test';
import { chmodSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { NO_FINDINGS, runCampaign } from '../campaign/campaign.ts';
import { kubernetesGround } from '../campaign/kubernetes.ts';
import { useKubernetes } from '../support/kubernetes.ts';
import { BedJobs } from '../support/kubernetes-jobs.ts';
import { buildNextRelease } from '../support/next-release.ts';
import { until } from '../support/sandbox.ts';
import { during } from '../support/testbed.ts';

const bed = useKubernetes({ podSecurity: 'privileged', clusterFile: 'killWait: 2' });
const jobs = new BedJobs(bed);
const { admin } = bed;
const cluster = (...args: string[]) => ['sluice', 'cluster', ...args];
const PATIENCE = { patienceMs: 150_000 };

/** The campaign has attached the administrator's work folder at /marks. */
async function startGated(name: string, afterwards: string): Promise<string> {
  const script = `cd /marks; touch ${name}.started; until [ -e ${name}.gate ]; do sleep 0.2; done; ${afterwards}`;
  const job = await jobs.submit(script, '-N2');
  await until(() => admin.exists(`${name}.started`), `job ${job} to start`, PATIENCE);
  return job;
}

test('a short fault campaign loses, doubles and orphans nothing', async () => {
  const plan = { seed: 3, jobs: 30, faults: { controller: 1, agent: 1, eviction: 1 } };
  expect((await runCampaign(await kubernetesGround(bed), plan)).findings).toEqual(NO_FINDINGS);
}, 900_000);

test('without the API server a job runs steps and queues more, which runs when that is back', async () => {
  const job = await startGated('api', 'srun true && sbatch --parsable --wrap true >new && mv new api.next');
  await during(['stop-api', 'start-api'], [], async () => {
    admin.write('api.gate', '');
    await until(() => admin.exists('api.next'), 'the job to submit another', PATIENCE);
  });
  expect(await jobs.waitForAttempts(job, /COMPLETED/)).toBe('COMPLETED|');
  expect(await jobs.waitForAttempts(admin.read('api.next').trim(), /COMPLETED/)).toBe('COMPLETED|');
  await jobs.waitForNoObjects();
});

test('a job whose agents lose sight of each other is requeued, and leaves no pod', async () => {
  const job = await startGated('cut', 'srun true');
  const nodes = (await jobs.machinesOf(job)).map((machine) => machine.replace('node', ''));
  await during(['cut', 'mend'], nodes, async () => {
    admin.write('cut.gate', '');
    await jobs.waitForOutput(bed.kubectlCommand('logs', '-l', `sluice/allocation=job${job}`, '-c', 'job'), /has lost/);
  });
  expect(await jobs.waitForAttempts(job, /COMPLETED/)).toMatch(/^NODE_FAIL\|.*\nCOMPLETED\|$/);
  await jobs.waitForNoObjects();
});

test('a damaged store is reported, and a backup brings back history, output and waiting jobs', async () => {
  const alice = await bed.user('alice');
  const ended = await alice.submit('--wait', '--wrap', 'echo kept');
  alice.write('input', 'uploaded\n');
  const waiting = await alice.submit('--begin=now+1hour', '--wrap', 'cat input');
  expect((await alice.run(cluster('backup', 'saved'))).stderr).toContain('lacks permission');
  await admin.output(cluster('backup', 'saved'));
  expect((await alice.run(cluster('restore', admin.path('saved')))).stderr).toMatch(/denied/);

  await admin.output(cluster('stop'));
  const volume = await bed.kubectl('get', 'pvc', 'sluice-state', '-o', 'jsonpath={.spec.volumeName}');
  truncateSync(join(bed.folder, 'cluster/volumes', volume, 'jobs.db'), 0);
  expect(await admin.run(cluster('start'))).toMatchObject({ status: 1, stderr: expect.stringContaining('is damaged') });
  expect((await alice.run(['squeue'])).stderr).toContain('is damaged');

  expect(JSON.parse(await admin.output(cluster('restore', '--json', 'saved'))).held).toEqual([waiting]);
  expect(await alice.output(['sluice', 'job', 'logs', ended])).toBe('kept');
  await alice.output(['scontrol', 'update', `JobId=${waiting}`, 'StartTime=now']);
  await alice.output(['scontrol', 'release', waiting]);
  await jobs.waitForLog(waiting, /^uploaded$/);
  await jobs.waitForNoObjects();
});

test('a cluster that was deleted is made again from its backup', async () => {
  const waiting = await jobs.submit('true', '--begin=now+1hour');
  await admin.output(cluster('backup', 'last'));
  await admin.output(cluster('delete', '--force'));
  await admin.output(cluster('restore', 'last'));
  expect(await admin.output(['squeue', '-h', '-o', '%i %r'])).toBe(`${waiting} JobHeldUser`);
  await jobs.cancel(waiting);
});

test("a job runs on through an upgrade, and this release's commands work with the next one's controller", async () => {
  const next = buildNextRelease(admin);
  await admin.output(['sluice', 'storage', 'attach', 'marks', '--host-path', admin.work, '--mount-point', '/marks']);
  chmodSync(admin.work, 0o777);
  const job = await startGated('upgrade', 'srun squeue && exit 3');
  expect(JSON.parse(await admin.output([next, 'cluster', 'update', '--json'])).controller.version).toEndWith('-next');
  admin.write('upgrade.gate', '');
  await jobs.waitForOutput(['sacct', '-DXnP', '-j', job, '-o', 'State,ExitCode'], /^FAILED\|3:0$/);
  expect(await admin.output(['srun', 'echo', 'ran'])).toBe('ran');
});
