import type * as z from 'zod';
import { mapping } from '../yaml-schema.ts';
import {
  CLUSTER_KEYS,
  entries,
  nodeConflicts,
  PARTITION_KEYS,
  partitionConflicts,
  withoutConflicts,
} from './common.ts';
import { KUBERNETES_KEYS, KUBERNETES_PARTITION_KEYS } from './kubernetes-schema.ts';
import { MAX_NODES } from './values.ts';

const HOST_NAME = /^(?!localhost$)[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/i;

function onlyForKubernetes(keys: object): (key: string) => string | undefined {
  return (key) => (Object.hasOwn(keys, key) ? `key "${key}" needs "type: kubernetes"` : undefined);
}

const partition = mapping(PARTITION_KEYS, onlyForKubernetes(KUBERNETES_PARTITION_KEYS));

const fields = mapping(
  { ...CLUSTER_KEYS, partitions: entries(partition, 'name').optional() },
  onlyForKubernetes(KUBERNETES_KEYS),
);

/** What the file of a local cluster says, checked but without defaults. */
export type ClusterFile = z.output<typeof fields>;

function objectionToNode(name: string, count: number): string | undefined {
  if (count > MAX_NODES) return `a local cluster may have at most ${MAX_NODES} nodes`;
  const rule = 'start with a letter, and use up to 63 letters, digits and inner "-"';
  return HOST_NAME.test(name) ? undefined : `${JSON.stringify(name)} cannot be a node's host name: ${rule}`;
}

export const clusterFileSchema = withoutConflicts(fields, function* (file) {
  yield* nodeConflicts(file, objectionToNode);
  if (file.notifications?.secret)
    yield { path: ['notifications', 'secret'], message: 'a Secret needs "type: kubernetes"' };
  if (file.nodes && file.hooks?.builtIn.includes('temporary-files')) {
    yield {
      path: ['hooks', 'builtIn'],
      message: 'temporary-files cannot be used with virtual nodes, which share /tmp',
    };
  }
  yield* partitionConflicts(file.partitions ?? [], file.nodes ?? []);
});
