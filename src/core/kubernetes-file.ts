import { numberGpus, resolvePartition, resolveSettings } from './cluster-file/common.ts';
import { type KubernetesFile, kubernetesFileSchema } from './cluster-file/kubernetes-schema.ts';
import type { KubernetesConfig, KubernetesPartition, NodeOverride } from './kubernetes-config.ts';
import { parseYaml, readAsKubectl } from './yaml-file.ts';

export type { KubernetesFile };

export const KUBERNETES_DEFAULTS = {
  namespace: 'sluice',
  image: 'ubuntu:22.04',
  /** The version is that of the `bun` in package.json. */
  runtimeImage: 'oven/bun:1.5.0',
} as const;

/** Fails with one line that names the file, the line and the cause. */
export function parseKubernetesFile(text: string, fileName: string): KubernetesFile {
  const file = parseYaml(text, fileName, kubernetesFileSchema);
  if (!file.partitions?.some((partition) => partition.podTemplate)) return file;
  // Our schema does not say which of a pod template's values are numbers, so they are what they look like.
  const typed = readAsKubectl(text) as KubernetesFile;
  const partitions = file.partitions.map((partition, index) =>
    partition.podTemplate ? { ...partition, podTemplate: typed.partitions?.[index]?.podTemplate } : partition,
  );
  return { ...file, partitions };
}

function resolveNodes(groups: NonNullable<KubernetesFile['nodes']>): NodeOverride[] {
  return groups.flatMap(({ names, gpus, ...shape }) =>
    names.map((name) => ({ name, ...shape, ...(gpus && { gpus: numberGpus(gpus) }) })),
  );
}

function resolvePartitions(written: NonNullable<KubernetesFile['partitions']>): KubernetesPartition[] {
  return written.map((entry) => {
    const { nodes, queue, autoscale, podTemplate } = entry;
    const partition = { ...resolvePartition(entry, written), nodes, queue, autoscale, podTemplate };
    if (!entry.pool) return partition;
    const { maxNodes, slice, cpus, memory, gpus = [], features = [] } = entry.pool;
    const node = { cpus, memory, gpus: numberGpus(gpus), features };
    // Even a pool of fixed size loses nodes and gets others, as spot machines do.
    return { ...partition, autoscale: true, pool: { maxNodes, slice, node } };
  });
}

/** Fills in every default. */
export function resolveKubernetes(name: string, file: KubernetesFile): KubernetesConfig {
  return {
    name,
    type: 'kubernetes',
    ...resolveSettings(file),
    namespace: file.namespace ?? KUBERNETES_DEFAULTS.namespace,
    image: file.image ?? KUBERNETES_DEFAULTS.image,
    runtimeImage: file.runtimeImage ?? KUBERNETES_DEFAULTS.runtimeImage,
    reusePods: file.reusePods ?? true,
    topologyKey: file.topologyKey ?? 'topology.kubernetes.io/zone',
    networkLabels: file.networkLabels,
    // It requests no CPU, so that a job for a whole node fits beside it.
    controller: { storageSize: '10Gi', memory: '256Mi', ...file.controller },
    users: file.users ?? [],
    notifications: file.notifications,
    monitoring: file.monitoring,
    nodes: file.nodes && resolveNodes(file.nodes),
    partitions: file.partitions && resolvePartitions(file.partitions),
  };
}
