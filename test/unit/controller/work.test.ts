// Counts of work, which stand for speed where a clock would not be steady.

import { expect, spyOn, test } from 'bun:test';
import { ADA, ADMIN, ServedController, submission } from '../../support/served-controller.ts';

test('calls about single jobs read no table from end to end', async () => {
  using served = new ServedController();
  const { database } = served.journal;
  const spies = [spyOn(database, 'all'), spyOn(database, 'each')];
  const client = served.connect(ADMIN);
  const { job } = await client.call('submit', submission({ array: '1-3', hold: true }));
  await client.call('act', { filter: { jobs: [{ id: job.id }] }, action: { kind: 'cancel' } });
  const element = { id: job.id, tasks: [{ first: 2, last: 2, step: 1 }] };
  await client.call('submit', submission({ array: '1-3', dependency: `aftercorr:${job.id},afterany:${job.id}_2` }));
  await served.agent('a');
  await served.agent('b');
  for (const ref of [{ id: job.id }, element]) {
    await client.call('queue', { jobs: [ref], states: 'all' });
    await client.call('history', { jobs: [ref], withSteps: true });
    await client.call('awaitEnd', { job: ref });
    await client.call('payload', { job: ref });
  }
  await client.call('queue', { states: 'all' });
  served.controller.store.active();

  const queries = spies.flatMap((spy) => [...spy.mock.calls]);
  const plans = queries.flatMap(([sql, ...values]) => database.all(`EXPLAIN QUERY PLAN ${sql}`, ...values));
  const steps = plans.map((row) => row.detail);
  expect(steps.filter((step) => step.startsWith('SEARCH jobs')).length).toBeGreaterThan(10);
  expect(steps.filter((step) => /^SCAN (jobs|steps|submissions)/.test(step))).toEqual([]);
});

test('submissions that arrive together share a pass and a commit', async () => {
  using served = new ServedController();
  const client = served.connect(ADA);
  await client.call('submit', submission());
  const passes = spyOn(served.controller.setting.engine, 'schedule');
  const statements = spyOn(served.journal.database, 'run');
  await Promise.all(Array.from({ length: 100 }, () => client.call('submit', submission())));
  expect(passes).toHaveBeenCalledTimes(1);
  expect(statements.mock.calls.filter(([sql]) => sql === 'COMMIT')).toHaveLength(1);
});

test('an array of a million is one row until its elements start', async () => {
  using served = new ServedController();
  await served.connect(ADA).call('submit', submission({ array: '1-1000000' }));
  const slots = 8;
  expect(served.journal.database.all('SELECT id FROM jobs')).toHaveLength(slots + 1);
});
