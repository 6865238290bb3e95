import { Database } from 'bun:sqlite';
import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

test('a cluster with historyDays forgets the jobs that ended before', async () => {
  await sandbox.createCluster('name: brief\nhistoryDays: 7\n');
  const old = await sandbox.submit('--wait', '--wrap', 'true');
  const recent = await sandbox.submit('--wait', '--wrap', 'true');
  await sandbox.output(['sluice', 'cluster', 'stop']);
  {
    using database = new Database(join(sandbox.home, 'state/clusters/brief/jobs.db'));
    database.run('UPDATE jobs SET end_time = end_time - 8 * 86400 WHERE id = ?', [old]);
  }
  const listed = () => sandbox.output(['sacct', '-nXP', '-o', 'jobid', '-j', `${old},${recent}`]);
  await until(async () => !(await listed()).includes(old), 'the old job to be forgotten');
  expect(await listed()).toBe(recent);
});
