import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive } from './processes.ts';
import { type Sandbox, until } from './sandbox.ts';

/** A script that waits until the file `gate` exists. */
export const GATED = 'touch started; until [ -e gate ]; do sleep 0.05; done';

export function stateFolder(sandbox: Sandbox): string {
  return join(sandbox.env.SLUICE_HOME ?? '', 'state/clusters', sandbox.env.SLUICE_CLUSTER ?? 'local');
}

export async function controllerPid(sandbox: Sandbox): Promise<number> {
  const described = await sandbox.output(['sluice', 'cluster', 'describe', '--json']);
  return (JSON.parse(described) as { controller: { pid: number } }).controller.pid;
}

export async function killController(sandbox: Sandbox): Promise<void> {
  const pid = await controllerPid(sandbox);
  process.kill(pid, 'SIGKILL');
  await until(() => !isAlive(pid), 'the controller to end');
}

export function agentPid(sandbox: Sandbox, node: string): Promise<number> {
  const file = join(stateFolder(sandbox), 'nodes', node, 'agent.pid');
  return until(() => existsSync(file) && Number(readFileSync(file, 'utf8')), `the agent of ${node}`);
}

/** `STATE|CODE:SIGNAL` for each attempt at a job, oldest first. */
export function attemptsOf(sandbox: Sandbox, job: string): Promise<string> {
  return sandbox.output(['sacct', '-DXnP', '-j', job, '-o', 'State,ExitCode']);
}
