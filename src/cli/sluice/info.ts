import type { QueueStatus } from '../../clusters/cluster.ts';
import { withCluster } from '../../clusters/open.ts';
import { JSON_FLAG, type Verb } from './verb.ts';
import { formatMemory, formatTable } from './views/text.ts';

interface Share {
  used: number;
  total: number;
}

interface QueueView {
  name: string;
  default: boolean;
  state: string;
  admitted: number;
  pending: number;
  resources: { nodes: Share; cpus: Share; memoryMb: Share; gpus: Share };
}

function queueView(queue: QueueStatus): QueueView {
  const { name, state, admitted, pending } = queue;
  const { nodes, cpus, memory, gpus } = queue.resources;
  return { name, default: queue.default, state, admitted, pending, resources: { nodes, cpus, memoryMb: memory, gpus } };
}

function formatShare({ used, total }: Share, format: (amount: number) => string = String): string {
  return `${format(used)}/${format(total)}`;
}

function formatQueues(queues: readonly QueueView[]): string {
  return formatTable(queues, {
    QUEUE: (queue) => (queue.default ? `${queue.name}*` : queue.name),
    STATE: (queue) => queue.state,
    ADMITTED: (queue) => queue.admitted,
    PENDING: (queue) => queue.pending,
    NODES: ({ resources }) => formatShare(resources.nodes),
    CPUS: ({ resources }) => formatShare(resources.cpus),
    MEMORY: ({ resources }) => formatShare(resources.memoryMb, formatMemory),
    GPUS: ({ resources }) => formatShare(resources.gpus),
  });
}

export const verb: Verb = {
  details: '\nResources are shown as used/total. A star marks the default queue.',
  flags: [JSON_FLAG],
  async run(line) {
    const queues = await withCluster(line.cluster, (cluster) => cluster.queues());
    line.report(queues.map(queueView), formatQueues);
    return 0;
  },
};
