import { describe, expect, test } from 'bun:test';
import { checkFeasible, checkNames } from '../../../src/core/placement/feasibility.ts';
import { emptyNode, fit } from '../../../src/core/placement/fit.ts';
import { shapeOf } from '../../../src/core/placement/shape.ts';
import { clusterConfig } from '../../support/simulated-cluster.ts';

const { nodes } = clusterConfig(`
nodes:
  - { names: "n[1-2]", cpus: 4, memory: 8000M, gpus: "a100:2", features: [fast, rack1] }
  - { names: "n[3-4]", cpus: 4, memory: 8000M, gpus: "v100:2", features: [rack2] }
`);

const exactly = (count) => ({ minNodes: count, maxNodes: count });
const perCpu = (megabytes) => ({ memory: { per: 'cpu', megabytes } });

/** Each node as `name:tasks/cpus/gpus`. */
function place(resources, vacancies = nodes.map(emptyNode)) {
  return fit(shapeOf(resources), vacancies)
    ?.map(({ machine, tasks, cpus, gpus }) => `${machine}:${tasks}/${cpus}/${gpus.length}`)
    .join(' ');
}

describe('on idle nodes', () => {
  test.each([
    [{}, 'n1:1/1/0'],
    [{ tasks: 10 }, 'n1:4/4/0 n2:4/4/0 n3:2/2/0'],
    [{ tasks: 7, ...exactly(3) }, 'n1:4/4/0 n2:2/2/0 n3:1/1/0'],
    [{ tasks: 2, cpusPerTask: 3 }, 'n1:1/3/0 n2:1/3/0'],
    [{ tasks: 2, ...perCpu(5000) }, 'n1:1/1/0 n2:1/1/0'],
    [{ tasks: 3, tasksPerNode: 2 }, 'n1:2/2/0 n2:1/2/0'],
    [{ minNodes: 2, maxNodes: 3 }, 'n1:1/1/0 n2:1/1/0 n3:1/1/0'],
    [{ minNodes: 2, maxNodes: 3, useMinNodes: true }, 'n1:1/1/0 n2:1/1/0'],
    [{ tasks: 3, spread: true }, 'n1:1/1/0 n2:1/1/0 n3:1/1/0'],
    [{ tasks: 20, overcommit: true, ...exactly(2) }, 'n1:10/1/0 n2:10/1/0'],
    [{ exclusive: true }, 'n1:1/4/2'],
    [{ gpus: { perJob: 3 } }, 'n1:1/1/2 n2:1/1/1'],
    [{ gpus: { perTask: 1, perJob: 4 } }, 'n1:2/2/2 n2:2/2/2'],
    [{ gpus: { perNode: 2 }, cpusPerGpu: 2 }, 'n1:1/4/2'],
    [{ gpus: { perJob: 2 }, tasksPerGpu: 2 }, 'n1:4/4/2'],
    [{ gpus: { perNode: 1, type: 'V100' } }, 'n3:1/1/1'],
    [{ requiredNodes: ['n3'], excludedNodes: ['n1'], ...exactly(2) }, 'n2:1/1/0 n3:1/1/0'],
    [{ constraint: 'rack2|fast&rack1' }, 'n1:1/1/0'],
    [{ constraint: 'rack2*2', ...exactly(3) }, 'n1:1/1/0 n3:1/1/0 n4:1/1/0'],
    [{ constraint: '[rack1|rack2]', excludedNodes: ['n1'], ...exactly(2) }, 'n3:1/1/0 n4:1/1/0'],
    [{ contiguous: true, excludedNodes: ['n2'], ...exactly(2) }, 'n3:1/1/0 n4:1/1/0'],
  ])('%j gets %s', (resources, expected) => {
    expect(place(resources)).toBe(expected);
  });

  test.each([
    { tasks: 5, ...exactly(1) },
    { tasks: 5, cpusPerTask: 3 },
    { tasks: 1, gpus: { perJob: 3 } },
    { constraint: '[rack1|rack2]', ...exactly(3) },
    { cpusPerTask: 2, ...perCpu(5000) },
  ])('%j does not fit', (resources) => {
    expect(place(resources)).toBeUndefined();
  });
});

test('one roomy node is preferred to two busy ones', () => {
  const vacancies = nodes.map((node, index) => ({ ...emptyNode(node), cpus: index < 2 ? 2 : 4 }));
  expect(place({ tasks: 4 }, vacancies)).toBe('n3:4/4/0');
});

test.each(['fast&', '(fast', 'fast*0', '[fast|rack1]&[rack2]', 'slow', '('.repeat(100_000)])(
  'constraint %#, which is malformed or unknown, is refused',
  (constraint) => {
    expect(() => checkNames({ constraint }, nodes)).toThrow('Invalid feature specification');
  },
);

test('more nodes than there are waits for ever only on a strict cluster', () => {
  expect(() => checkFeasible(exactly(5), [nodes], true)).not.toThrow();
  expect(() => checkFeasible(exactly(5), [nodes], false)).toThrow('Requested node configuration is not available');
});
