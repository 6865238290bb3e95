import { expect, test } from 'bun:test';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Outbox } from '../../../src/agent/outbox.ts';
import { Uplink } from '../../../src/agent/uplink.ts';
import { ADA, ServedController, submission, wirePair } from '../../support/served-controller.ts';
import { until } from '../../support/until.ts';

const run = { jobId: 1, restarts: 0 };
const SUCCESS = { code: 0, signal: 0 };
const STEP = { ...run, name: 'step', state: 'COMPLETED', nodes: [], tasks: 1, cpus: 1, memory: 0, gpus: 0 };
const step = (id, more) => ({ kind: 'step', step: { ...STEP, id, startTime: 1, endTime: 2, exit: SUCCESS, ...more } });

test.each([
  ['larger than any message', () => Array.from({ length: 22 }, (_, id) => step(id, { submitLine: 'x'.repeat(3.2e6) }))],
  ['spoiled by one report', () => [step(0, { tasks: 'many' })]],
])("a dead agent's backlog that is %s still gives the job its true end", async (_, backlog) => {
  using served = new ServedController();
  const ada = served.connect(ADA);
  const first = await served.agent('a');
  await ada.call('submit', submission());
  await ada.call('awaitStart', { jobId: 1 });
  first.close();
  const folder = mkdtempSync(join(tmpdir(), 'sluice-uplink-'));
  const outbox = new Outbox(folder);
  outbox.reports.push(...backlog(), { kind: 'ended', run, exit: { code: 3, signal: 0 }, time: 2 });
  outbox.spool();

  const [near, far] = wirePair();
  served.server.accept(far, { ...ADA, pods: 'a' });
  const quiet = { handlers: {}, activeRuns: () => [], acknowledged() {}, connected() {}, absent() {} };
  const wires = [Promise.resolve(near)];
  void new Uplink(folder, {
    ...quiet,
    identity: { name: 'a-0' },
    dial: () => wires.pop() ?? new Promise(() => {}),
  }).run();
  expect(await ada.call('awaitEnd', { job: { id: 1 } })).toMatchObject({ state: 'FAILED', exit: { code: 3 } });
  await until(() => readdirSync(folder).length === 0);
  rmSync(folder, { recursive: true });
});
