import { existsSync } from 'node:fs';
import { clusterPaths, currentCluster, DEFAULT_CLUSTER } from '../clusters/home.ts';
import { clusterNameProblem } from '../slurm/cluster.ts';
import { CommandError } from '../slurm/errors.ts';

function clusterExists(name: string): boolean {
  return name === DEFAULT_CLUSTER || (!clusterNameProblem(name) && existsSync(clusterPaths(name).file));
}

/** Those in `--clusters` that exist. Without that option, or for `all`, the current one: asking a cluster starts it. */
export function existingClusters(names: readonly string[] | undefined): string[] {
  return !names || names.includes('all') ? [currentCluster()] : names.filter(clusterExists);
}

/** The same, but there must be one. */
export function namedClusters(names: readonly string[] | undefined): [string, ...string[]] {
  const [first, ...others] = existingClusters(names);
  if (first !== undefined) return [first, ...others];
  throw new CommandError(
    [
      ...(names ?? []).map((name) => `No cluster '${name}' known by database.`),
      `'${names?.join(',')}' can't be reached now, or it is an invalid entry for --cluster.  ` +
        "Use 'sacctmgr list clusters' to see available clusters.",
    ].join('\n'),
  );
}
