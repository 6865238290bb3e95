import { expect, test } from 'bun:test';
import fc from 'fast-check';
import { emptyNode, fit } from '../../../src/core/placement/fit.ts';
import { shapeOf } from '../../../src/core/placement/shape.ts';
import { Timeline } from '../../../src/core/placement/timeline.ts';
import { clusterConfig, SimulatedCluster, uniformCluster } from '../../support/simulated-cluster.ts';

const { nodes } = clusterConfig(`
nodes:
  - { names: "n[1-2]", cpus: 4, memory: 8000M, gpus: 2, features: [fast] }
  - { names: "n[3-5]", cpus: 6, memory: 8000M }
`);
const names = nodes.map((node) => node.name);

const requests = fc.record(
  {
    minNodes: fc.integer({ min: 1, max: 3 }),
    tasks: fc.integer({ min: 3, max: 12 }),
    cpusPerTask: fc.integer({ min: 1, max: 3 }),
    contiguous: fc.boolean(),
    exclusive: fc.boolean(),
    constraint: fc.constantFrom('fast', 'fast*1'),
    requiredNodes: fc.subarray(names, { maxLength: 1 }),
    gpus: fc.constantFrom({ perJob: 3 }, { perNode: 1 }),
  },
  { requiredKeys: [] },
);

/** Tries every second, and looks at every booking for each. */
function plainSearch(bookings, shape, seconds: number) {
  const freeAt = (node, moment: number) => {
    const shares = bookings
      .filter(({ start, end }) => start <= moment && moment < end)
      .flatMap((booking) => booking.shares.filter((share) => share.machine === node.name));
    return {
      cpus: shares.reduce((left, share) => left - share.cpus, node.cpus),
      gpus: node.gpus.filter((gpu) => !shares.some((share) => share.gpus.includes(gpu))),
    };
  };
  for (let start = 0; start <= Math.max(0, ...bookings.map(({ end }) => end)); start++) {
    const vacancies = nodes.map((node) => {
      const moments = Array.from({ length: seconds }, (_, offset) => freeAt(node, start + offset));
      const gpus = node.gpus.filter((gpu) => moments.every((free) => free.gpus.includes(gpu)));
      return { ...emptyNode(node), cpus: Math.min(...moments.map((free) => free.cpus)), gpus };
    });
    const shares = fit(shape, vacancies);
    if (shares) return { start, end: start + seconds, shares };
  }
  return undefined;
}

test('a request gets the moment and the nodes that a plain search finds', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(requests, fc.integer({ min: 1, max: 5 })), { maxLength: 12 }), (jobs) => {
      const timeline = new Timeline(nodes, 0);
      const bookings = [];
      for (const [resources, seconds] of jobs) {
        const shape = shapeOf(resources);
        const booking = timeline.fitNow(shape, names, seconds) ?? timeline.fitLater(shape, names, seconds);
        expect(booking).toEqual(plainSearch(bookings, shape, seconds));
        if (booking) timeline.book(booking);
        if (booking) bookings.push(booking);
      }
    }),
    { numRuns: 200, seed: 1 },
  );
});

/** How often nodes are considered for a request while they fill up, and then in a pass with a long queue. */
function looksAtNodes(nodeCount: number): number {
  const config = uniformCluster(nodeCount, 1);
  const cluster = new SimulatedCluster(config);
  for (let job = 1; job <= nodeCount; job++) cluster.enqueue({ timeLimit: job });
  for (let job = 0; job < 100; job++) cluster.enqueue({ resources: { minNodes: nodeCount / 20 }, timeLimit: 5 });
  let looks = 0;
  for (const node of config.nodes) Object.defineProperty(node, 'features', { get: () => (looks++, []) });
  cluster.schedule();
  expect(cluster.running()).toHaveLength(nodeCount);
  return looks;
}

test('ten times the nodes and running jobs take about ten times the looks at a node', () => {
  const few = looksAtNodes(100);
  expect(few).toBeGreaterThan(100);
  expect(looksAtNodes(1000)).toBeLessThan(12 * few);
});
