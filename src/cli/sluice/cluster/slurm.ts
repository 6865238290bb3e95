import { dirname } from 'node:path';
import { DEFAULT_CLUSTER, isRealSlurm } from '../../../clusters/home.ts';
import { readSlurmLink } from '../../../clusters/slurm/link.ts';
import type { ManagedCluster } from '../../../provision/provisioner.ts';
import { requireNoVms } from '../../../provision/slurm/compute/site.ts';
import type { DocumentedFlag } from '../../../slurm/help.ts';
import { type CommandLine, usageError } from '../verb.ts';

const DEFAULT_POLL_SECONDS = 5;

function flag(long: string, valueName: string, help: string): DocumentedFlag {
  return { long, argument: 'required', valueName, help: `slurm: ${help}` };
}

export const SLURM_FLAGS: readonly DocumentedFlag[] = [
  flag('host', '[USER@]HOST', 'the login node, as your ssh knows it; default: this machine'),
  flag('poll-interval', 'SECONDS', `the least time between two like queries; default: ${DEFAULT_POLL_SECONDS}`),
  flag('folder', 'DIR', 'where on the cluster uploads and records go; default: ~/.sluice'),
  flag('slurm-cluster', 'NAME', "one of a site's several clusters, as for sbatch --clusters"),
];

function checked(line: CommandLine, long: string, pattern: RegExp, expected: string): string | undefined {
  const text = line.value(long);
  if (text === undefined || pattern.test(text)) return text;
  throw usageError(`--${long}: expected ${expected}, not ${JSON.stringify(text)}`);
}

/** Attaching again changes only what the line names. */
export async function attachToSlurm(line: CommandLine, name: string): Promise<ManagedCluster> {
  if (name === DEFAULT_CLUSTER) throw usageError('give the cluster a name, with --cluster');
  if (line.has('host')) requireNoVms(name);
  const known = isRealSlurm(name) ? readSlurmLink(name) : undefined;
  const interval = checked(line, 'poll-interval', /^(?=.*[1-9])\d{1,5}(\.\d+)?$/, 'a number of seconds above zero');
  const access = {
    host: checked(line, 'host', /^\w[\w.@:/%+[\]-]*$/, 'a host such as me@login.example.edu') ?? known?.host,
    sshArguments: line.has('host') ? undefined : known?.sshArguments,
    slurmCluster: checked(line, 'slurm-cluster', /^\w[\w.-]*$/, "one cluster's name") ?? known?.slurmCluster,
    pollInterval: Number(interval ?? known?.pollInterval ?? DEFAULT_POLL_SECONDS),
  };
  const parent = checked(line, 'folder', /^[^\\\n]+$/, 'a path') ?? (known && dirname(known.folder));
  const { attachSlurm } = await import('../../../provision/slurm/provisioner.ts');
  return attachSlurm(name, access, parent);
}
