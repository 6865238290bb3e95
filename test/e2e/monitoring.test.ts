import { expect, test } from 'bun:test';
import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attemptsOf, GATED, stateFolder } from '../support/daemons.ts';
import { complaints } from '../support/doctor.ts';
import { freePort, parseMetrics } from '../support/monitoring.ts';
import { until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const NODES = 'nodes: [{names: n1, cpus: 2}]';
const update = (monitoring: string) =>
  sandbox.run(['sluice', 'cluster', 'update', '--file', sandbox.write('file', `${NODES}\nmonitoring: ${monitoring}`)]);
const get = (url: string) => fetch(url).catch(() => undefined);
const logFile = () => join(stateFolder(sandbox), 'controller.log');
const records = () =>
  sandbox
    .read(logFile())
    .match(/.+\n/g)
    ?.map((line) => JSON.parse(line)) ?? [];

test('an update turns metrics and events on beside a running job, on loopback only', async () => {
  await sandbox.createCluster(NODES);
  const job = await sandbox.submit('-J', 'two\n"lines"', '--wrap', GATED);
  await until(() => sandbox.exists('started'));
  expect(records().map(({ event }) => event)).toEqual(['controller.started']);

  const port = freePort();
  expect(await update(`{metrics: {port: ${port}}}`)).toMatchObject({ status: 0 });
  const metrics = parseMetrics(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text());
  expect(metrics).toMatchObject({ 'sluice_jobs{partition="compute",state="running"}': 1, sluice_cpus_allocated: 1 });
  expect((await get(`http://127.0.0.1:${port}/`))?.status).toBe(404);
  expect(await get(`http://127.0.0.2:${port}/metrics`)).toBeUndefined();

  await update(`{metrics: {port: ${port}, address: 127.0.0.2}}`);
  expect((await get(`http://127.0.0.2:${port}/metrics`))?.status).toBe(200);
  sandbox.write('gate', '');
  await sandbox.waitForEnd(job);
  expect(await attemptsOf(sandbox, job)).toBe('COMPLETED|0:0');
  const ended = await until(() => records().find(({ event }) => event === 'job.ended'));
  expect(ended).toMatchObject({ level: 'info', job: Number(job), name: 'two\n"lines"', state: 'COMPLETED' });
});

test('a port that is taken is reported, stops no job, and is used once it is free', async () => {
  const squatter = Bun.listen({ hostname: '127.0.0.1', port: 0, socket: { data() {} } });
  const { port } = squatter;
  expect((await update(`{metrics: {port: ${port}}}`)).stderr).toContain(`metrics are not served on port ${port}`);
  expect(await complaints(sandbox)).toMatch(/^warning notices: .*metrics are not served/m);
  await sandbox.output(['srun', 'true']);
  squatter.stop(true);
  await until(async () => (await get(`http://127.0.0.1:${port}/metrics`))?.ok);
});

test('the log is rotated, and only so many files are kept', async () => {
  await update('{log: {maxSize: 1M, keep: 2}}');
  for (const round of ['first', 'second', 'third']) {
    appendFileSync(logFile(), `${JSON.stringify({ round, filler: 'x'.repeat(1024 ** 2) })}\n`);
    const job = Number(await sandbox.submit('--hold', '--wrap', 'true'));
    await until(() => records().some((record) => record.job === job));
    expect(records()).toHaveLength(1);
  }
  const logs = readdirSync(stateFolder(sandbox)).filter((name) => name.startsWith('controller.log'));
  expect(logs.sort()).toEqual(['controller.log', 'controller.log.1', 'controller.log.2']);
  const roundIn = (number: number) => /"round":"(\w+)"/.exec(sandbox.read(`${logFile()}.${number}`))?.[1];
  expect([roundIn(1), roundIn(2)]).toEqual(['third', 'second']);
});
