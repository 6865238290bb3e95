import { closeSync, openSync } from 'node:fs';

export interface Daemon {
  /** One that a signal ended has not failed: it had started well enough, and may simply be replaced. */
  fate(): 'running' | 'ended' | 'failed';
}

/** Starts a process in a session of its own, with nothing of ours open but its log. */
export function startDaemon(command: readonly string[], log: string, environment: Record<string, string>): Daemon {
  const output = openSync(log, 'a', 0o600);
  try {
    const child = Bun.spawn([...command], {
      cwd: '/',
      env: environment,
      detached: true,
      stdio: ['ignore', output, output],
    });
    child.unref();
    return { fate: () => (child.exitCode ? 'failed' : child.exitCode === 0 || child.signalCode ? 'ended' : 'running') };
  } finally {
    closeSync(output);
  }
}
