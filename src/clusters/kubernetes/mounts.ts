import { pathWithin } from '../../platform/archive/tree.ts';
import type { JobSpec } from '../../slurm/request.ts';
import type { Mount } from '../cluster.ts';

export interface KnownStorage extends Mount {
  autoMount: boolean;
  /** This process sees it at its mount point. */
  isHere: boolean;
}

export function listStorage(_controller: unknown): Promise<KnownStorage[]> {
  return Promise.resolve([]);
}

/** The innermost storage that holds a path. */
export function storageAt(storage: readonly KnownStorage[], path: string): KnownStorage | undefined {
  const holders = storage.filter(({ mountPoint }) => pathWithin(mountPoint, path) !== undefined);
  return holders.sort((a, b) => b.mountPoint.length - a.mountPoint.length)[0];
}

/** Whether a path means the same here as in a pod. */
export function isOnThisMachine(storage: readonly KnownStorage[], path: string): boolean {
  return storageAt(storage, path)?.isHere ?? false;
}

export function mountedBy(storage: readonly KnownStorage[], spec: Pick<JobSpec, 'storage'>): KnownStorage[] {
  return storage.filter(({ name, autoMount }) => autoMount || spec.storage?.includes(name));
}
