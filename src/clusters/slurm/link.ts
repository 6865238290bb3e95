// All that a user's machine keeps of a real Slurm cluster is how to reach it.

import { CommandError } from '../../slurm/errors.ts';
import { readIfPresent, writeAtomically } from '../files.ts';
import { clusterPaths } from '../home.ts';
import { describeUnfinished } from '../unfinished.ts';

export interface SlurmAccess {
  /** As `ssh` takes it. Absent on the login node itself. */
  host?: string;
  /** What ssh needs beside its configuration, as the inventory of a deployed cluster has it. */
  sshArguments?: string[];
  /** One of a site's several, as for `--clusters`. */
  slurmCluster?: string;
  /** For how many seconds an answer of Slurm's is used before it is asked again. */
  pollInterval: number;
}

export interface SlurmLink extends SlurmAccess {
  /** The user's alone. Absolute, except while the cluster's VMs are being made. */
  folder: string;
}

function parseLink(text: string): Partial<SlurmLink> | undefined {
  try {
    return (JSON.parse(text) as { slurm?: Partial<SlurmLink> }).slurm;
  } catch {
    return undefined;
  }
}

export function readSlurmLink(name: string): SlurmLink {
  const path = clusterPaths(name).link;
  const { folder, pollInterval, ...rest } = parseLink(readIfPresent(path) ?? '') ?? {};
  if (folder && typeof pollInterval === 'number') return { ...rest, folder, pollInterval };
  throw new CommandError(`${path} is damaged: remove it, and run "sluice cluster attach --type slurm ${name}"`);
}

/** For those that go on to use the cluster. */
export function readFinishedLink(name: string): SlurmLink {
  const link = readSlurmLink(name);
  if (link.folder.startsWith('/')) return link;
  throw new CommandError(describeUnfinished(name));
}

export function writeSlurmLink(name: string, slurm: SlurmLink): void {
  writeAtomically(clusterPaths(name).link, `${JSON.stringify({ slurm }, undefined, 2)}\n`);
}

export function noController(name: string): CommandError {
  return new CommandError(
    `cluster ${name} is a real Slurm, which has commands of its own: ` +
      `run them with "sluice shell --cluster ${name} -- COMMAND"`,
  );
}
