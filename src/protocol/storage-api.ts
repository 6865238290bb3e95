// The storage that a Kubernetes cluster mounts in its pods.

import { type ACCESS_MODES, isWithin, type Mounting, type Storage, type StorageSource } from '../core/storage.ts';
import { WORKSPACE_DIRECTORY } from './pod.ts';

/** On a claim whose data a cloud service holds: `TYPE:NAME`, such as `gcsfuse:my-bucket`. */
export const BACKING_ANNOTATION = 'sluice/backing';

export interface StorageStatus extends Storage {
  /** From `BACKING_ANNOTATION`. */
  backing?: { type: string; name: string };
  /** Only a claim can be anything but ready. */
  state: 'ready' | 'pending' | 'missing';
  /** A Kubernetes quantity, such as `10Gi`. */
  size?: string;
  storageClass?: string;
  accessModes?: string[];
}

export interface NewVolume {
  /** A Kubernetes quantity. */
  size?: string;
  storageClass?: string;
  accessMode?: (typeof ACCESS_MODES)[number];
}

export interface StorageChange {
  /** False if all was already as asked. */
  changed: boolean;
  notices: string[];
}

export type StorageAddition = StorageChange & { storage: StorageStatus };

/** Every call can be repeated. */
export interface StorageApi {
  /** What the caller's pods can mount. With `all`, an administrator also gets what is other users' alone. */
  listStorage(params: { all?: boolean }): StorageStatus[];
  /** Answers once a pod has mounted the volume. */
  createStorage(params: { mounting: Mounting; volume: NewVolume }): StorageAddition;
  attachStorage(params: { mounting: Mounting; source: StorageSource }): StorageAddition;
  detachStorage(params: { name: string }): StorageChange;
  /** Detaches it, and deletes the claim that `createStorage` made. */
  deleteStorage(params: { name: string }): StorageChange;
  /** The next thing that one of this connection's calls waits for. */
  storageProgress(): string;
}

const MAX_PATH_LENGTH = 1024;
const SYSTEM_FOLDERS = '/bin /boot /dev /etc /lib /lib32 /lib64 /proc /run /sbin /sys /usr /var/run'.split(' ');
/** No mount may hide one of these, or lie within it. */
const RESERVED_FOLDERS = [...SYSTEM_FOLDERS, WORKSPACE_DIRECTORY];
const RUNTIME_PREFIX = '/.sluice';

/** The claim that `createStorage` makes. */
export function claimNameFor(storage: string): string {
  return `sluice-storage-${storage}`;
}

export function storageNameProblem(name: string): string | undefined {
  if (/^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/.test(name)) return undefined;
  return `${JSON.stringify(name)} cannot name storage: use at most 40 small letters, digits and inner "-"`;
}

export function pathProblem(path: string): string | undefined {
  const isPlain = /^(\/|(\/[^/:\p{Cc}]+)+)$/u.test(path) && !/\/\.\.?(\/|$)/.test(path);
  if (isPlain && path.length <= MAX_PATH_LENGTH) return undefined;
  return `${JSON.stringify(path)} is not an absolute path without ".." and ":"`;
}

export function mountPointProblem(path: string): string | undefined {
  const isReserved =
    ['/', '/tmp'].includes(path) ||
    path.startsWith(RUNTIME_PREFIX) ||
    RESERVED_FOLDERS.some((folder) => isWithin(folder, path) || isWithin(path, folder));
  const reservation = `${path} belongs to the system or to sluice: choose another --mount-point`;
  return pathProblem(path) ?? (isReserved ? reservation : undefined);
}
