import type { Cluster } from './cluster.ts';
import { LocalCluster } from './local/cluster.ts';
import { requireCluster } from './registry.ts';

export async function withCluster<Result>(name: string, use: (cluster: Cluster) => Promise<Result>): Promise<Result> {
  requireCluster(name);
  const cluster = new LocalCluster(name);
  try {
    return await use(cluster);
  } finally {
    cluster.close();
  }
}
