// What sbatch, srun, salloc and the sluice verbs need from this process to turn their options into a job.
import { existsSync } from 'node:fs';
import { clusterPaths, currentCluster, DEFAULT_CLUSTER } from '../clusters/home.ts';
import { currentDirectory, hostName, readEnvironment } from '../platform/process-state.ts';
import { readText } from '../platform/read-text.ts';
import { printError } from '../platform/stdio.ts';
import { CommandError, messageOf } from '../slurm/errors.ts';
import { LIMITS } from '../slurm/limits.ts';
import type { JobOptions } from '../slurm/options/job-options.ts';
import type { Submitter } from '../slurm/options/job-spec.ts';
import type { OptionContext } from '../slurm/options/option.ts';
import type { Warn } from '../slurm/options/resources.ts';

function readHostFile(path: string): string {
  let text: string | undefined;
  try {
    text = readText(path, LIMITS.scriptBytes);
  } catch (error) {
    throw new Error(
      messageOf(error).replace(/^\w+: (.)([^,]*).*/s, (_, first: string, rest) => first.toUpperCase() + rest),
    );
  }
  if (text === undefined) throw new Error('File too large');
  return text;
}

export function optionContext(): OptionContext {
  return { now: Math.floor(Date.now() / 1000), environment: readEnvironment(), readFile: readHostFile };
}

/** Prints warnings under the command's name. `--quiet` leaves only those that are errors. */
export function warnerFor({ command, values }: JobOptions): Warn {
  return (line) => {
    if (!values.quiet || line.startsWith('error: ')) printError(`${command}: ${line}\n`);
  };
}

/** @param words The command line, from the program's name on. */
export function submitter(words: readonly string[], name: string, command?: string): Submitter {
  return { name, command, submitDirectory: currentDirectory(), submitHost: hostName(), submitLine: words.join(' ') };
}

function clusterExists(name: string): boolean {
  return name === DEFAULT_CLUSTER || (/^\w[\w-]*$/.test(name) && existsSync(clusterPaths(name).file));
}

/** The first cluster in `--clusters` that exists; without that option, or for `all`, the current one. */
export function chosenCluster({ values: { clusters } }: JobOptions): string {
  if (!clusters || clusters.includes('all')) return currentCluster();
  const chosen = clusters.find(clusterExists);
  if (chosen !== undefined) return chosen;
  throw new CommandError(
    [
      ...clusters.map((name) => `No cluster '${name}' known by database.`),
      `'${clusters.join(',')}' can't be reached now, or it is an invalid entry for --cluster.  ` +
        "Use 'sacctmgr list clusters' to see available clusters.",
    ].join('\n'),
  );
}
