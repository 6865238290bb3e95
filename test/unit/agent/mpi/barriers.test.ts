import { expect, test } from 'bun:test';
import { Barriers } from '../../../../src/agent/lead/barriers.ts';
import { barrierOf } from '../../../../src/agent/mpi/pmix/world.ts';

const WILDCARD = 2 ** 32 - 2;

test('barriers that overlap are kept apart, and give their data in the order of the nodes', async () => {
  const barriers = new Barriers();
  const enter = (barrier: string, nodeIndex: number, data: string) =>
    barriers.gather({ barrier, parties: 2, nodeIndex, data });
  const early = [enter('all', 1, 'b'), enter('all', 1, 'd'), enter('some', 1, 'f')];
  const late = [enter('all', 0, 'a'), enter('all', 0, 'c'), enter('some', 0, 'e')];
  for (const answers of [early, late]) expect((await Promise.all(answers)).join(' ')).toBe('a,b c,d e,f');
});

test('a PMIx fence waits only for the nodes of its ranks', () => {
  const nodes = [[0, 1], [2], [3]].map((tasks, index) => ({ name: `node${index}`, tasks }));
  const world = { name: 'step', nodes, nodeIndex: 2 };
  expect(barrierOf(world, [WILDCARD])).toEqual({ barrier: 'all', parties: 3, nodeIndex: 2 });
  expect(barrierOf(world, [3, 1, 0])).toEqual({ barrier: '0,1,3', parties: 2, nodeIndex: 2 });
});
