import type { Cluster } from './cluster.ts';
import { isRealSlurm } from './home.ts';
import { isRemote } from './kubernetes/dial.ts';
import { LocalCluster } from './local/cluster.ts';
import { requireCluster } from './registry.ts';

async function open(name: string, isUnattended: boolean): Promise<Cluster> {
  if (!isRemote(name)) return new LocalCluster(name);
  if (isRealSlurm(name)) return new (await import('./slurm/cluster.ts')).SlurmCluster(name, isUnattended);
  const { KubernetesCluster } = await import('./kubernetes/cluster.ts');
  return new KubernetesCluster(name);
}

/** An unattended use fails rather than ask for a password. */
export async function withCluster<Result>(
  name: string,
  use: (cluster: Cluster) => Promise<Result>,
  { isUnattended = false } = {},
): Promise<Result> {
  requireCluster(name);
  const cluster = await open(name, isUnattended);
  try {
    return await use(cluster);
  } finally {
    cluster.close();
  }
}
