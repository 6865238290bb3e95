/** This needs micromamba, to install PyTorch. */
import { beforeAll, expect, test } from 'bun:test';
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../support/repository.ts';
import { until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const PATIENT = { patienceMs: 240_000 };
const REPORT = /^tuned: (started|resumed|saved) (?:at )?step (\d+)(.*), held-out loss (\S+)$/gm;

beforeAll(async () => {
  const python = execFileSync(join(REPOSITORY, 'test/clients/python.sh'), { encoding: 'utf8' }).trim();
  sandbox.env.PATH = `${python}:${sandbox.env.PATH}`;
  cpSync(join(REPOSITORY, 'examples/finetune'), sandbox.work, { recursive: true });
  // PyTorch listens on every interface. Jobs have the network of the command that starts the controller.
  const create = ['sluice', 'cluster', 'create', '--file', join(REPOSITORY, 'examples/cluster.yaml')];
  await sandbox.output([join(REPOSITORY, 'test/testbed/loopback-only.sh'), ...create]);
  sandbox.env.SLUICE_CLUSTER = 'demo';
}, 900_000);

test('the fine-tune learns, and goes on from its checkpoint after each kind of requeue', async () => {
  // It cannot finish before it is requeued.
  const job = await sandbox.submit('--output=log', 'finetune.sh', '--steps=100000000');
  const log = () => (sandbox.exists('log') ? sandbox.read('log') : '');
  const reports = () =>
    [...log().matchAll(REPORT)].map(([, event, step, where, loss]) => ({ event, step: Number(step), where, loss }));
  const savedAfter = (resumptions: number) => {
    const all = reports();
    return all.filter(({ event }) => event === 'resumed').length === resumptions && all.at(-1)?.event === 'saved';
  };

  await until(() => savedAfter(0), log, PATIENT);
  await sandbox.output(['scancel', '--signal=USR1', job]);
  await until(() => savedAfter(1), log, PATIENT);
  await sandbox.output(['scontrol', 'requeue', job]);
  await until(() => savedAfter(2), log, PATIENT);
  expect(await sandbox.output(['scontrol', 'show', 'job', job])).toMatch(/Restarts=2 .*NumNodes=2 /s);
  await sandbox.output(['scancel', job]);

  const all = reports();
  const [warned = 0, abrupt = 0] = all.flatMap(({ event }, index) => (event === 'resumed' ? [index] : []));
  const { step, loss } = all[warned - 1] ?? {};
  expect(all[warned]).toMatchObject({ step, loss, where: ' with 2 ranks on cpu' });
  // It may have been ended between saving and saying so.
  expect(all[abrupt]?.step).toBeGreaterThanOrEqual(all[abrupt - 1]?.step ?? Infinity);
  expect(Number(all[warned]?.loss)).toBeLessThan(Number(all[0]?.loss));
  expect(log().match(/^base: (started|resumed)/gm)).toEqual(['base: started']);
}, 800_000);
