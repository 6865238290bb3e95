import { beforeAll, expect, test } from 'bun:test';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { until, useSandbox } from './sandbox.ts';

/** What is typed before Tab, and the line that results. */
const CASES = [
  ['sluice clu', 'sluice cluster'],
  ['sluice job lo', 'sluice job logs'],
  ['sluice notebook op', 'sluice notebook open'],
  ['sluice job ls --wa', 'sluice job ls --watch'],
  ['sluice --cluster te', 'sluice --cluster team'],
  ['sluice job ls --cluster=te', 'sluice job ls --cluster=team'],
  ['sluice config set batch-im', 'sluice config set batch-image'],
  ['sluice run --time=1:00:00 --comment "a b" --cpus-per-t', 'sluice run --time=1:00:00 --comment a b --cpus-per-task'],
  ['sluice batch --open-mode=ap', 'sluice batch --open-mode=append'],
  ['sluice run -N2 tra', 'sluice run -N2 train.sh'],
  ['sluice cluster create --file=tra', 'sluice cluster create --file=train.sh'],
  ['sluice info tra', 'sluice info tra'],
] as const;

/** Presses Tab in a real shell on a terminal. `setUp` is what a user would put into its start-up file. */
export function testCompletionIn(shell: readonly string[], setUp: string): void {
  const sandbox = useSandbox();
  beforeAll(() => {
    sandbox.write('train.sh', '');
    sandbox.write(join(sandbox.home, 'config/clusters/team.yaml'), 'name: team\n');
  });

  test(`Tab completes in ${shell[0]}, and starts no cluster`, async () => {
    const terminal = sandbox.spawn(shell, { terminal: true });
    const lines = () => (sandbox.exists('lines') ? sandbox.read('lines').split('\n').slice(0, -1) : []);
    const enter = async (keys: string) => {
      const count = lines().length;
      terminal.write(`${keys}\r`);
      await until(
        () => lines().length > count,
        () => `an answer to ${JSON.stringify(keys)} in:\n${terminal.stdout}`,
      );
      return lines()[count];
    };
    await enter(`${setUp}; echo ready >>lines`);
    // Ctrl-A goes to the start of the line, so that it is printed and not run.
    for (const [typed, completed] of CASES) expect(await enter(`${typed}\t\x01echo >>lines `)).toBe(completed);
    terminal.kill('SIGKILL');
    expect(existsSync(join(sandbox.home, 'state'))).toBe(false);
  });
}
