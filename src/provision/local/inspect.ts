import { existsSync } from 'node:fs';
import type { ClusterOverview } from '../../clusters/cluster.ts';
import { isControllerRunning } from '../../clusters/controller-process.ts';
import { readIfPresent } from '../../clusters/files.ts';
import { clusterPaths } from '../../clusters/home.ts';
import { withCluster } from '../../clusters/open.ts';
import { parseClusterFile, resolveCluster } from '../../core/cluster-file.ts';
import { detectMachine } from '../../platform/hardware.ts';
import type { ClusterConfig } from '../../slurm/cluster.ts';

/** What this text makes of the cluster on this machine. */
export function configFrom(name: string, text: string, fileName: string = clusterPaths(name).file): ClusterConfig {
  return { ...resolveCluster(parseClusterFile(text, fileName), detectMachine()), name };
}

export function storedConfig(name: string): ClusterConfig {
  return configFrom(name, readIfPresent(clusterPaths(name).file) ?? '');
}

/** A cluster that was stopped is described from its file, and stays stopped. */
export async function inspectCluster(name: string): Promise<ClusterOverview> {
  if (!existsSync(clusterPaths(name).stopMarker) || isControllerRunning(name)) {
    return withCluster(name, (cluster) => cluster.describe());
  }
  return { config: storedConfig(name), nodes: [], notices: [] };
}
