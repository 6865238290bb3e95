import { expect, test } from 'bun:test';
import { spoiled } from '../../support/junk.ts';
import { ADA, ADMIN, ServedController, submission } from '../../support/served-controller.ts';

const FILTER = { jobs: [{ id: 1, tasks: [{ first: 0, last: 4, step: 2 }] }], users: ['ada'], states: 'all' };
const RESOURCES = {
  minNodes: 1,
  maxNodes: 2,
  tasks: 2,
  tasksPerNode: 1,
  cpusPerTask: 1,
  memory: { per: 'cpu', megabytes: 10 },
  gpus: { perNode: 0 },
  requiredNodes: ['a-0'],
  distribution: { kind: 'plane', planeSize: 1 },
};
const TIMES = { timeLimit: 5, minTime: 1, begin: 1, deadline: 4_000_000_000, nice: 1, priority: 5 };

const REQUESTS = {
  submit: submission({ resources: RESOURCES, array: '0-4', dependency: 'singleton', ...TIMES }),
  queue: FILTER,
  history: { ...FILTER, states: ['FAILED'], since: 1, newest: 2 },
  act: { filter: FILTER, action: { kind: 'update', changes: { resources: RESOURCES, throttle: 1, ...TIMES } } },
  changeNodes: { names: ['b-0'], state: 'undrain', features: ['x'] },
};

test.each(Object.entries(REQUESTS))(
  'a spoiled %s is refused or done, and the store stays sound',
  async (call, params) => {
    using served = new ServedController();
    await Promise.all([served.agent('a'), served.agent('b')]);
    const admin = served.connect(ADMIN);
    await served.connect(ADA).call('submit', submission({ array: '0-4', hold: true }));
    const faults = [];
    for (const sent of spoiled(params)) {
      if (sent?.token === REQUESTS.submit.token) sent.token = crypto.randomUUID();
      const error = await admin.call(call, sent).then(
        () => undefined,
        (thrown) => thrown,
      );
      if (error && !error.code && !error.message.startsWith('invalid request')) faults.push([sent, error.message]);
    }
    expect(faults).toEqual([]);

    using restarted = new ServedController(served.journal);
    const stored = [...restarted.controller.queue.index.all()].map(({ job }) => job);
    expect(stored.length).toBeGreaterThan(0);
    for (const { requested, priority } of stored) {
      expect([priority, ...Object.values(requested)].every(Number.isFinite)).toBe(true);
    }
  },
);

test('unknown keys are dropped, and any name of a variable is kept', async () => {
  using served = new ServedController();
  const ada = served.connect(ADA);
  const request = submission({ hold: true, user: 'boss' });
  request.payload.environment = JSON.parse('{"__proto__": "a", "constructor": "b"}');
  const { job } = await ada.call('submit', request);
  expect(job.spec).not.toHaveProperty('user');
  expect(Object.keys((await ada.call('payload', { job })).environment)).toEqual(['__proto__', 'constructor']);
});
