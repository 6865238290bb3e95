import { join } from 'node:path';

/** Runs a verb of the Kubernetes bed's script: outside any sandbox, which would take a node for a process of its own. */
export async function testbed(...args: string[]): Promise<void> {
  const script = join(import.meta.dir, '../testbed/kubernetes.sh');
  const { exited } = Bun.spawn([script, ...args], { stdout: 'ignore', stderr: 'inherit' });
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
