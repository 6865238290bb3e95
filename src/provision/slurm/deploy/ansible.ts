// Runs the user's Ansible, with their configuration, on the playbook that comes with sluice.

import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { parse } from 'yaml';
import { findTool } from '../../../platform/run-tool.ts';
import { sharedFiles } from '../../../platform/self.ts';
import { CommandError, messageOf } from '../../../slurm/errors.ts';
import type { Progress } from '../../provisioner.ts';
import type { Listing } from './inventory.ts';
import type { DeployRequest } from './request.ts';

const FORKS = '25';
/** Keeps the callback's lines apart from whatever else is printed. */
const EVENT_MARK = '@sluice ';

export interface HostPlan {
  /** In the inventory. */
  host: string;
  /** In Slurm. */
  name: string;
  address: string;
  system: string;
  roles: string[];
  cpus: number;
  /** In megabytes. */
  memory: number;
  gpus: string[];
  missingPackages: string[];
  notices: string[];
}

export interface Plan {
  hosts: HostPlan[];
  parts: string[];
  slurmConf: string;
}

export interface Outcome {
  plan: Plan;
  login: { host: string; user?: string; sshArguments: string[] };
  /** The tasks that changed something, as `HOST: TASK`. */
  changes: string[];
}

type Event =
  | { event: 'step'; name: string }
  | { event: 'changed'; host: string; task: string }
  | { event: 'failed'; host: string; message: string }
  | ({ event: 'ended' } & Partial<Omit<Outcome, 'changes'>>);

function shipped(path: string): string {
  return join(sharedFiles(), 'ansible', path);
}

function program(name: string): string {
  const path = findTool(name);
  if (path) return path;
  throw new CommandError(`${name} is not installed: deploying Slurm needs ansible-core 2.14 or later on this machine`);
}

/** Fails early, for a caller that is about to spend money on hosts. */
export function requireAnsible(): void {
  program('ansible-playbook');
}

/** Nothing here concerns host keys. */
function environment(): NodeJS.ProcessEnv {
  return {
    ANSIBLE_PIPELINING: 'true',
    ANSIBLE_FORKS: FORKS,
    ...process.env,
    // Ansible refuses to start in a locale that is not UTF-8.
    LC_ALL: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    ANSIBLE_STDOUT_CALLBACK: 'sluice',
    ANSIBLE_NOCOLOR: 'true',
    ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS: 'ignore',
    ANSIBLE_INVENTORY_UNPARSED_FAILED: 'true',
    ANSIBLE_PRIVATE_ROLE_VARS: 'false',
    PYTHONDONTWRITEBYTECODE: '1',
  };
}

/** @param isAsking It may read a password from this process's input. */
function run(
  name: string,
  args: string[],
  onLine: (line: string) => void,
  isAsking = false,
): Promise<{ isOk: boolean; complaint: string }> {
  const child = spawn(program(name), args, {
    env: environment(),
    stdio: [isAsking ? 'inherit' : 'ignore', 'pipe', 'pipe'],
  });
  let errors = '';
  child.stderr.on('data', (bytes: Buffer) => (errors += bytes.toString()));
  createInterface({ input: child.stdout }).on('line', onLine);
  return new Promise((done) => {
    child.on('error', (error) => done({ isOk: false, complaint: messageOf(error) }));
    child.on('close', (code, signal) =>
      done({ isOk: code === 0, complaint: errors.trim() || `${name} ended with ${signal ?? code}` }),
    );
  });
}

export function knownVariables(): string[] {
  return Object.keys(parse(readFileSync(shipped('roles/survey/defaults/main.yml'), 'utf8')) as object);
}

export async function listInventory(path: string): Promise<Listing> {
  const lines: string[] = [];
  const { isOk, complaint } = await run('ansible-inventory', ['-i', resolve(path), '--list'], (line) =>
    lines.push(line),
  );
  if (!isOk) throw new CommandError(`${path} is not an inventory that Ansible can read:\n${complaint}`);
  return JSON.parse(lines.join('\n')) as Listing;
}

/** One run does it all, so that each password is asked for once. */
export async function runPlaybook(request: DeployRequest, variables: object, progress: Progress): Promise<Outcome> {
  const { inventory, user, askPassword = false, askBecomePassword = false, extraVariables = [] } = request;
  const args = [
    `--inventory=${resolve(inventory)}`,
    ...(user === undefined ? [] : [`--user=${user}`]),
    ...(askPassword ? ['--ask-pass'] : []),
    ...(askBecomePassword ? ['--ask-become-pass'] : []),
    ...[...extraVariables, JSON.stringify(variables)].map((text) => `--extra-vars=${text}`),
    shipped('site.yml'),
  ];
  const changes: string[] = [];
  const failures = new Map<string, string[]>();
  let ending: Partial<Outcome> = {};
  const hear = (line: string): void => {
    if (!line.startsWith(EVENT_MARK)) return;
    const told = JSON.parse(line.slice(EVENT_MARK.length)) as Event;
    if (told.event === 'step') progress(told.name);
    else if (told.event === 'changed') changes.push(`${told.host}: ${told.task}`);
    else if (told.event === 'failed') failures.set(told.message, [...(failures.get(told.message) ?? []), told.host]);
    else ending = told;
  };
  const { isOk, complaint } = await run('ansible-playbook', args, hear, askPassword || askBecomePassword);
  const { plan, login } = ending;
  if (isOk && failures.size === 0 && plan && login) return { plan, login, changes };
  const causes = [...failures].map(([message, hosts]) =>
    [hosts.toSorted().join(', '), message].filter(Boolean).join(': '),
  );
  // Changes begin once there is a plan, and a task that fails may have made some.
  const mayHaveChanged = changes.length > 0 || (plan !== undefined && !request.dryRun);
  const state = mayHaveChanged ? 'Repeat the command to go on from here.' : 'No host was changed.';
  throw new CommandError([...(causes.length > 0 ? causes : [complaint]), state].join('\n'));
}
