import type { Cluster } from './cluster.ts';
import { isRemote } from './kubernetes/dial.ts';
import { LocalCluster } from './local/cluster.ts';
import { requireCluster } from './registry.ts';

async function open(name: string): Promise<Cluster> {
  if (!isRemote(name)) return new LocalCluster(name);
  const { KubernetesCluster } = await import('./kubernetes/cluster.ts');
  return new KubernetesCluster(name);
}

export async function withCluster<Result>(name: string, use: (cluster: Cluster) => Promise<Result>): Promise<Result> {
  requireCluster(name);
  const cluster = await open(name);
  try {
    return await use(cluster);
  } finally {
    cluster.close();
  }
}
