import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Daemon, startDaemon } from '../platform/daemon.ts';
import { isLocked, type Lock, tryLock } from '../platform/lock.ts';
import { makePrivateDirectory } from '../platform/private-directory.ts';
import { commandDirectory } from '../platform/self.ts';
import { CommandError } from '../slurm/errors.ts';
import { type ClusterPaths, clusterEnvironment, clusterPaths, DEFAULT_CLUSTER } from './home.ts';

const POLL_MS = 5;
const START_PATIENCE_MS = 60_000;

/** All else that the first command happened to have, its secrets and its job's variables included, is left out. */
const DAEMON_VARIABLES = /^(HOME|USER|LOGNAME|SHELL|PATH|TZ|LANG|CUDA_VISIBLE_DEVICES|SLUICE_(DEBUG|AGENT_\w+))$/;

export function controllerCommand(name: string): string[] {
  return [join(commandDirectory(), 'sluice-controller'), name];
}

export function daemonEnvironment(name: string): Record<string, string> {
  const kept = Object.entries(process.env).filter((pair): pair is [string, string] => DAEMON_VARIABLES.test(pair[0]));
  return { ...Object.fromEntries(kept), ...clusterEnvironment(name) };
}

export function isControllerRunning(name: string): boolean {
  return isLocked(clusterPaths(name).controllerLock);
}

export async function awaitControllerExit(name: string): Promise<void> {
  while (isControllerRunning(name)) await sleep(POLL_MS);
}

function startFailure(name: string, { controllerLog }: ClusterPaths, logOffset: number): CommandError {
  const lastLine = readFileSync(controllerLog).subarray(logOffset).toString().trim().split('\n').at(-1);
  const cause = lastLine?.replace(/^sluice-controller: error: /, '') || `see ${controllerLog}`;
  return new CommandError(`cannot start cluster ${name}: ${cause}`);
}

/**
 * Starts a cluster's controller unless it runs, and tries `connect` until that succeeds. Of many commands that race,
 * one starts it and the rest wait; the controller's own lock is what rules out a second one.
 */
export async function startAndConnect<Result>(
  name: string,
  connect: () => Promise<Result | undefined>,
): Promise<Result> {
  const paths = clusterPaths(name);
  if (name !== DEFAULT_CLUSTER && !existsSync(paths.file)) {
    throw new CommandError(`there is no cluster named ${name}; see \`sluice cluster list\``);
  }
  makePrivateDirectory(paths.state);
  let turn: Lock | undefined;
  let daemon: Daemon | undefined;
  const logOffset = statSync(paths.controllerLog, { throwIfNoEntry: false })?.size ?? 0;
  try {
    for (const deadline = performance.now() + START_PATIENCE_MS; performance.now() < deadline; ) {
      turn ??= tryLock(join(paths.state, 'start.lock'));
      const result = await connect();
      if (result) return result;
      const fate = daemon?.fate();
      if (fate === 'failed') throw startFailure(name, paths, logOffset);
      if (turn && fate !== 'running' && !isControllerRunning(name)) {
        daemon = startDaemon(controllerCommand(name), paths.controllerLog, daemonEnvironment(name));
      }
      await sleep(turn ? POLL_MS : POLL_MS * 5);
    }
  } finally {
    turn?.release();
  }
  throw new CommandError(`the controller of cluster ${name} does not answer; see ${paths.controllerLog}`);
}
