// A node's GPUs as generic resources. Both texts are empty for a node without any.

import { formatRanges, unite } from './array.ts';
import type { NodeConfig, NodeStatus } from './cluster.ts';
import type { Gpu } from './job.ts';

function describeKinds(gpus: readonly Gpu[], describe: (gpus: Gpu[]) => string | number): string {
  const kinds = Map.groupBy(gpus, ({ type }) => (type ? `gpu:${type}` : 'gpu'));
  return Array.from(kinds, ([name, members]) => `${name}:${describe(members)}`).join(',');
}

/** `gpu:a100:2`. */
export function nodeGres(node: Pick<NodeConfig, 'gpus'>): string {
  return describeKinds(node.gpus, (gpus) => gpus.length);
}

/** `gpu:a100:1(IDX:0)`. */
export function usedGres(node: Pick<NodeStatus, 'gpus' | 'allocatedGpus'>): string {
  return describeKinds(node.gpus, (gpus) => {
    const used = gpus.filter(({ index }) => node.allocatedGpus.includes(index));
    const ranges = unite(used.map(({ index }) => ({ first: index, last: index, step: 1 })));
    return `${used.length}(IDX:${formatRanges(ranges) || 'N/A'})`;
  });
}
