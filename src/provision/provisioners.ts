import { readIfPresent } from '../clusters/files.ts';
import { clusterExists, clusterPaths, isRealSlurm } from '../clusters/home.ts';
import { requireCluster } from '../clusters/registry.ts';
import type { ClusterConfig } from '../slurm/cluster.ts';
import type { Provisioner } from './provisioner.ts';

export type ClusterType = ClusterConfig['type'] | 'gke';

const PROVISIONERS: Record<ClusterType, () => Promise<{ provisioner: Provisioner }>> = {
  local: () => import('./local/provisioner.ts'),
  kubernetes: () => import('./kubernetes/provisioner.ts'),
  slurm: () => import('./slurm/provisioner.ts'),
  gke: () => import('./gke/provisioner.ts'),
};

export const CLUSTER_TYPES = Object.keys(PROVISIONERS);

/** Undefined for a cluster that is not on the user's list. */
export function typeOfCluster(name: string): ClusterType | undefined {
  if (clusterPaths(name).system) return 'local';
  if (isRealSlurm(name)) return 'slurm';
  // Not parsed, so that a cluster whose link is damaged is still listed.
  const link = readIfPresent(clusterPaths(name).link);
  if (link !== undefined) return link.includes('"gke":') ? 'gke' : 'kubernetes';
  return clusterExists(name) ? 'local' : undefined;
}

export async function systemProvisioner(): Promise<Provisioner> {
  return (await import('./system/provisioner.ts')).provisioner;
}

/** @param name Tells the system cluster from the other local ones. */
export async function provisionerFor(type: ClusterType = 'local', name?: string): Promise<Provisioner> {
  if (name !== undefined && clusterPaths(name).system) return systemProvisioner();
  return (await PROVISIONERS[type]()).provisioner;
}

/** For a cluster that must be on the user's list. */
export function provisionerOf(name: string): Promise<Provisioner> {
  requireCluster(name);
  return provisionerFor(typeOfCluster(name), name);
}
