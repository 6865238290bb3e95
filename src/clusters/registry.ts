// The user's list of clusters: a file or a link for each, and the default cluster, which needs none.

import { existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { clusterNameProblem } from '../slurm/cluster.ts';
import { CommandError } from '../slurm/errors.ts';
import { describeUnknown } from '../slurm/nearest.ts';
import { readIfPresent, writeAtomically } from './files.ts';
import { clusterExists, clusterPaths, currentClusterFile, DEFAULT_CLUSTER } from './home.ts';
import { systemCluster } from './system.ts';

export function clusterNames(): string[] {
  const folder = dirname(clusterPaths(DEFAULT_CLUSTER).file);
  const names = (existsSync(folder) ? readdirSync(folder) : [])
    .flatMap((file) => /^(.+)\.(?:yaml|json)$/.exec(file)?.[1] ?? [])
    .filter((name) => !clusterNameProblem(name));
  return [...new Set([DEFAULT_CLUSTER, systemCluster() ?? DEFAULT_CLUSTER, ...names])].sort();
}

export function requireCluster(name: string): void {
  if (clusterExists(name)) return;
  throw new CommandError(clusterNameProblem(name) ?? describeUnknown('cluster', name, clusterNames()));
}

export function chooseCluster(name: string): void {
  requireCluster(name);
  writeAtomically(currentClusterFile(), `${name}\n`);
}

/** Later commands go to the default cluster, if this one had been chosen. */
export function unchooseCluster(name: string): void {
  if (readIfPresent(currentClusterFile())?.trim() === name) rmSync(currentClusterFile(), { force: true });
}
