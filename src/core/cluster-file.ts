import type { ClusterConfig, NodeConfig, Partition } from '../slurm/cluster.ts';
import type { Gpu } from '../slurm/job.ts';
import { type ClusterFile, clusterFileSchema } from './cluster-file/schema.ts';
import { parseYaml } from './yaml-file.ts';

export type { ClusterFile };

interface Machine {
  name: string;
  cpus: number;
  memory: number;
  gpus: Gpu[];
}

/** Fails with one line that names the file, the line and the cause. */
export function parseClusterFile(text: string, fileName: string): ClusterFile {
  return parseYaml(text, fileName, clusterFileSchema);
}

/** Neighbouring GPUs stay together, and the first nodes get any that are left over. */
function dealGpus(gpus: readonly Gpu[], names: readonly string[]): Map<string, Gpu[]> {
  const left = [...gpus];
  return new Map(
    names.map((name, position) => {
      const share = left.splice(0, Math.ceil(left.length / (names.length - position)));
      return [name, share.map((gpu, index) => ({ ...gpu, index }))];
    }),
  );
}

function resolveNodes(groups: ClusterFile['nodes'], machine: Machine): NodeConfig[] {
  const { name, cpus, memory, gpus } = machine;
  if (!groups) return [{ name, cpus, memory, gpus, features: [] }];
  const dealt = dealGpus(
    gpus,
    groups.flatMap((group) => (group.gpus ? [] : group.names)),
  );
  return groups.flatMap((group) =>
    group.names.map((node) => ({
      name: node,
      cpus: group.cpus ?? cpus,
      memory: group.memory ?? memory,
      gpus: group.gpus?.map((gpu, index) => ({ ...gpu, index, device: String(index) })) ?? dealt.get(node) ?? [],
      features: [...(group.features ?? [])],
    })),
  );
}

function resolvePartitions(written: ClusterFile['partitions'], nodes: readonly NodeConfig[]): Partition[] {
  const entries = written ?? [{ name: 'compute' }];
  const chosen = entries.find((entry) => entry.default) ?? entries.find((entry) => entry.default === undefined);
  return entries.map((entry) => ({
    name: entry.name,
    default: entry === chosen,
    nodes: nodes.map((node) => node.name).filter((name) => entry.nodes?.includes(name) ?? true),
    state: entry.state ?? 'UP',
    ...(typeof entry.maxTime === 'number' && { maxTime: entry.maxTime }),
    ...(typeof entry.defaultTime === 'number' && { defaultTime: entry.defaultTime }),
  }));
}

/** Fills in every default. No file gives the default cluster, which is this machine as one node. */
export function resolveCluster(file: ClusterFile | undefined, machine: Machine): ClusterConfig {
  const nodes = resolveNodes(file?.nodes, machine);
  return {
    name: file?.name ?? 'local',
    type: 'local',
    strict: file?.strict ?? false,
    enforce: file?.enforce ?? true,
    virtual: file?.nodes !== undefined,
    maxArraySize: file?.maxArraySize ?? 1_000_001,
    killWait: file?.killWait ?? 30,
    minJobAge: file?.minJobAge ?? 300,
    defaults: { ...file?.defaults },
    nodes,
    partitions: resolvePartitions(file?.partitions, nodes),
  };
}
