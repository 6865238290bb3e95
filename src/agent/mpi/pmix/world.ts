// A step, in the terms of the PMIx standard.
import type { Info } from '../../../platform/pmix/structures.ts';
import type { Contribution, World } from '../../../protocol/mpi.ts';
import { localRanks, worldSize } from '../service.ts';

function rankInfos({ nodes }: World): Info[] {
  return nodes.flatMap(({ name, tasks }, node) =>
    tasks.map((rank, localRank): Info => {
      const infos: Info[] = [
        ['pmix.rank', 'rank', rank],
        ['pmix.grank', 'rank', rank],
        ['pmix.apprank', 'rank', rank],
        ['pmix.appnum', 'uint32', 0],
        ['pmix.lrank', 'uint16', localRank],
        ['pmix.nrank', 'uint16', localRank],
        ['pmix.nodeid', 'uint32', node],
        ['pmix.hname', 'string', name],
      ];
      return ['pmix.pdata', 'array', infos];
    }),
  );
}

export function serverSettings({ nodes, nodeIndex }: World, directory: string): Info[] {
  return [
    ['pmix.hname', 'string', nodes[nodeIndex]?.name ?? ''],
    ['pmix.srvr.tmpdir', 'string', directory],
    ['pmix.sys.tmpdir', 'string', directory],
  ];
}

/** @param directory For the ranks' own files, which go when the step does. */
export function describeWorld(world: World, directory: string): Info[] {
  const size = worldSize(world);
  const local = localRanks(world);
  return [
    ['pmix.jobid', 'string', world.name],
    ['pmix.univ.size', 'uint32', size],
    ['pmix.job.size', 'uint32', size],
    ['pmix.max.size', 'uint32', size],
    ['pmix.job.napps', 'uint32', 1],
    ['pmix.app.size', 'uint32', size],
    ['pmix.aldr', 'rank', 0],
    ['pmix.num.nodes', 'uint32', world.nodes.length],
    ['pmix.nodeid', 'uint32', world.nodeIndex],
    ['pmix.local.size', 'uint32', local.length],
    ['pmix.node.size', 'uint32', local.length],
    ['pmix.lpeers', 'string', local.join(',')],
    ['pmix.lldr', 'rank', local[0] ?? 0],
    ['pmix.tmpdir', 'string', directory],
    ['pmix.nsdir', 'string', directory],
    ['pmix.tdir.rmclean', 'bool', 1],
    ...rankInfos(world),
  ];
}

/** The barrier that stands for a fence among these ranks. One beyond the world's size is a wildcard. */
export function barrierOf(world: World, ranks: readonly number[]): Omit<Contribution, 'data'> {
  const { nodes, nodeIndex } = world;
  const size = worldSize(world);
  if (ranks.some((rank) => rank >= size)) return { barrier: 'all', parties: nodes.length, nodeIndex };
  const members = new Set(ranks);
  const parties = nodes.filter(({ tasks }) => tasks.some((rank) => members.has(rank))).length;
  return { barrier: [...members].sort((a, b) => a - b).join(','), parties, nodeIndex };
}
