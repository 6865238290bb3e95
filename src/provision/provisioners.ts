import { existsSync } from 'node:fs';
import { clusterExists, clusterPaths } from '../clusters/home.ts';
import { requireCluster } from '../clusters/registry.ts';
import type { ClusterConfig } from '../slurm/cluster.ts';
import type { Provisioner } from './provisioner.ts';

export type ClusterType = ClusterConfig['type'];

const PROVISIONERS: Record<ClusterType, () => Promise<{ provisioner: Provisioner }>> = {
  local: () => import('./local/provisioner.ts'),
  kubernetes: () => import('./kubernetes/provisioner.ts'),
};

/** Undefined for a cluster that is not on the user's list. */
export function typeOfCluster(name: string): ClusterType | undefined {
  if (existsSync(clusterPaths(name).link)) return 'kubernetes';
  return clusterExists(name) ? 'local' : undefined;
}

export async function provisionerFor(type: ClusterType = 'local'): Promise<Provisioner> {
  return (await PROVISIONERS[type]()).provisioner;
}

/** For a cluster that must be on the user's list. */
export function provisionerOf(name: string): Promise<Provisioner> {
  requireCluster(name);
  return provisionerFor(typeOfCluster(name));
}
