import type * as z from 'zod';
import { GATEWAY_PORT } from '../kubernetes-config.ts';
import { mapping, scalar } from '../yaml-schema.ts';
import {
  CLUSTER_KEYS,
  type Conflict,
  entries,
  nodeConflicts,
  PARTITION_KEYS,
  partitionConflicts,
  withoutConflicts,
} from './common.ts';
import * as value from './kubernetes-values.ts';
import { credentialFiles } from './notifications.ts';
import { cpus, features, gpus, megabytes, wholeNumber, yesOrNo } from './values.ts';

const user = mapping({
  kubernetes: value.anyName,
  name: value.unixName,
  uid: value.unixId,
  gid: value.unixId.optional(),
  groups: value.unixIds.optional(),
  home: value.home.optional(),
});

const MAX_POOL_NODES = 1_000_000;

const pool = mapping({
  maxNodes: wholeNumber(1, MAX_POOL_NODES),
  cpus,
  memory: megabytes,
  gpus: gpus.optional(),
  features: features.optional(),
  slice: wholeNumber(1, MAX_POOL_NODES).optional(),
});

const failoverAfter = scalar<number | 'never'>('a number of seconds, or never', (text) => {
  if (text === 'never') return text;
  return /^\d{1,6}$/.test(text) ? Number(text) : undefined;
});

/** The controller's pod may bind no lower port. */
const FIRST_FREE_PORT = 1024;

export const KUBERNETES_KEYS = {
  context: value.anyName.optional(),
  namespace: value.namespace.optional(),
  image: value.image.optional(),
  runtimeImage: value.image.optional(),
  reusePods: yesOrNo.optional(),
  topologyKey: value.labelKey.optional(),
  networkLabels: value.labelKeys.optional(),
  controller: mapping({
    storageClass: value.objectName.optional(),
    storageSize: value.size.optional(),
    cpu: value.cpu.optional(),
    memory: value.size.optional(),
    failoverAfter: failoverAfter.optional(),
  }).optional(),
  users: entries(user, 'kubernetes').optional(),
};

export const KUBERNETES_PARTITION_KEYS = {
  queue: value.objectName.optional(),
  autoscale: yesOrNo.optional(),
  pool: pool.optional(),
  podTemplate: mapping({ spec: value.fields.optional(), metadata: value.fields.optional() }).optional(),
};

const partition = mapping({ ...PARTITION_KEYS, ...KUBERNETES_PARTITION_KEYS });
const fields = mapping({ ...CLUSTER_KEYS, ...KUBERNETES_KEYS, partitions: entries(partition, 'name').optional() });

/** What the file of a Kubernetes cluster says, checked but without defaults. */
export type KubernetesFile = z.output<typeof fields>;

function objectionToNode(name: string): string | undefined {
  return value.OBJECT_NAME.test(name) ? undefined : `${JSON.stringify(name)} cannot be a Kubernetes node's name`;
}

/** Several Kubernetes users may be one Unix user, and several Unix users may have one uid, as in a team of roots. */
function* userConflicts({ users = [] }: KubernetesFile): Generator<Conflict> {
  for (const [index, entry] of users.entries()) {
    if (users.find(({ kubernetes }) => kubernetes === entry.kubernetes) !== entry) {
      yield { path: ['users', index, 'kubernetes'], message: `user "${entry.kubernetes}" is listed twice` };
    }
    const { uid } = users.find(({ name }) => name === entry.name) ?? entry;
    if (uid !== entry.uid) yield { path: ['users', index, 'uid'], message: `"${entry.name}" already has uid ${uid}` };
  }
}

/** The controller's pod has no files of the administrator's but those of the Secret. */
function* notificationConflicts({ notifications }: KubernetesFile): Generator<Conflict> {
  if (!notifications) return;
  const files = credentialFiles(notifications);
  if (files.length > 0 && (!notifications.secret || files.some((name) => name.includes('/')))) {
    const message = 'on Kubernetes, each file is a key of the Secret that "secret" names';
    yield { path: ['notifications'], message };
  }
}

function* monitoringConflicts({ monitoring: { log, metrics } = {} }: KubernetesFile): Generator<Conflict> {
  if (log) yield { path: ['monitoring', 'log'], message: "on Kubernetes, the kubelet rotates the controller's log" };
  if (metrics && (metrics.port < FIRST_FREE_PORT || metrics.port === GATEWAY_PORT)) {
    const message = `expected a port from ${FIRST_FREE_PORT} up, and not the controller's own ${GATEWAY_PORT}`;
    yield { path: ['monitoring', 'metrics', 'port'], message };
  }
}

export const kubernetesFileSchema = withoutConflicts(fields, function* (file) {
  yield* nodeConflicts(file, objectionToNode);
  yield* partitionConflicts(file.partitions ?? [], file.nodes);
  yield* userConflicts(file);
  if (file.sharing?.preempt)
    yield { path: ['sharing', 'preempt'], message: "on Kubernetes, Kueue's priority classes decide on preemption" };
  yield* notificationConflicts(file);
  yield* monitoringConflicts(file);
});
