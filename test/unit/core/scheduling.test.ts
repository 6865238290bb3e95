import { describe, expect, test } from 'bun:test';
import { SimulatedCluster } from '../../support/simulated-cluster.ts';

const ONE_NODE = 'nodes: [{names: n1, cpus: 4, memory: 8000M, gpus: 1}]';
const cpus = (count, rest = {}) => ({ resources: { cpusPerTask: count }, ...rest });

describe('backfill', () => {
  test('a job goes ahead only if it ends before the first in line can start', () => {
    const cluster = new SimulatedCluster(ONE_NODE);
    cluster.submit(cpus(3, { timeLimit: 10 }));
    const big = cluster.submit(cpus(4));
    const long = cluster.submit(cpus(1, { timeLimit: 11 }));
    const short = cluster.submit(cpus(1, { timeLimit: 10 }));
    expect([big, long, short].map((id) => cluster.status(id))).toEqual(['Resources', 'Priority', 'RUNNING']);
    expect(cluster.entry(big).job.expectedStart).toBe(cluster.now + 600);
  });

  test('a stream of small jobs without limits cannot starve a large one', () => {
    const cluster = new SimulatedCluster(ONE_NODE);
    const first = cluster.submit(cpus(1));
    const big = cluster.submit(cpus(4));
    cluster.submit(cpus(1, { array: '1-100' }));
    cluster.end(first);
    expect(cluster.running().map((job) => job.id)).toEqual([big]);
  });

  test.each([
    [false, 'RUNNING'],
    [true, 'Priority'],
  ])('with strict %p, a CPU job behind one that waits for the GPU is %s', (strict, status) => {
    const cluster = new SimulatedCluster(`strict: ${strict}\n${ONE_NODE}`);
    for (let count = 0; count < 2; count++) cluster.submit({ resources: { gpus: { perNode: 1 } } });
    expect(cluster.status(cluster.submit())).toBe(status);
  });
});

test('a nicer job waits for a later one, until it is moved to the top', () => {
  const cluster = new SimulatedCluster(ONE_NODE);
  cluster.submit(cpus(4));
  const nice = cluster.submit(cpus(4, { nice: 5 }));
  const plain = cluster.submit(cpus(4));
  expect([cluster.status(nice), cluster.status(plain)]).toEqual(['Priority', 'Resources']);
  cluster.lifecycle.moveToTop({ entry: cluster.entry(nice) });
  cluster.schedule();
  expect([cluster.status(nice), cluster.status(plain)]).toEqual(['Resources', 'Priority']);
});

test('a begin time and a deadline take effect as time passes', () => {
  const cluster = new SimulatedCluster();
  const later = cluster.submit({ begin: cluster.now + 100 });
  const missed = cluster.submit({ hold: true, timeLimit: 1, deadline: cluster.now + 159 });
  cluster.wait(99);
  expect([cluster.status(later), cluster.status(missed)]).toEqual(['BeginTime', 'JobHeldUser']);
  cluster.wait(1);
  expect([cluster.status(later), cluster.status(missed)]).toEqual(['RUNNING', 'DEADLINE']);
});

test('an array of a million stays folded, and keeps to its throttle', () => {
  const cluster = new SimulatedCluster();
  const array = cluster.submit({ array: '1-1000000%2' });
  cluster.end(array, { task: 1 });
  expect(cluster.listing()).toEqual(['1_2 RUNNING', '1_3 RUNNING', '1_[4-1000000%2] JobArrayTaskLimit']);
});

test('a refused submission takes no job id', () => {
  const cluster = new SimulatedCluster();
  expect(() => cluster.submit({ dependency: 'afterok:7' })).toThrow('Job dependency problem');
  expect(cluster.submit()).toBe(1);
});

test.each([{ timeLimit: 60 }, { extendTime: 30 }])(
  'a job that started with less time than it asked for gets the rest with %j',
  (change) => {
    const cluster = new SimulatedCluster(`${ONE_NODE}\npartitions: [{name: short, maxTime: 30}]`);
    const id = cluster.submit({ timeLimit: 60, minTime: 10 });
    expect(cluster.entry(id).job).toMatchObject({ state: 'RUNNING', timeLimit: 30 });
    cluster.update(id, change);
    expect(cluster.entry(id).job.timeLimit).toBe(60);
  },
);
