import { join } from 'node:path';

const SCRIPT = join(import.meta.dir, '../testbed/kubernetes.sh');

/** For `exec` and `exec-node`, whose command a sandbox may run and end as its own. */
export function testbedCommand(...args: string[]): string[] {
  return ['env', `TESTBED_DIR=${process.env.TESTBED_DIR ?? ''}`, `PATH=${process.env.PATH}`, SCRIPT, ...args];
}

/** Runs a verb of the Kubernetes bed's script: outside any sandbox, which would take a node for a process of its own. */
export async function testbed(...args: string[]): Promise<void> {
  const { exited } = Bun.spawn([SCRIPT, ...args], { stdout: 'ignore', stderr: 'inherit' });
  if ((await exited) !== 0) throw new Error(`kubernetes.sh ${args.join(' ')} failed`);
}

/** Keeps the bed in a fault for as long as the action lasts. */
export async function during<Result>(
  [begin, end]: [begin: string, end: string],
  operands: string[],
  action: () => Promise<Result>,
): Promise<Result> {
  await testbed(begin, ...operands);
  try {
    return await action();
  } finally {
    await testbed(end, ...operands);
  }
}
