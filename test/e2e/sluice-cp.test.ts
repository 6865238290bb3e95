import { expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';
import { readTree } from '../support/trees.ts';

const sandbox = useSandbox();

test("on a local cluster, a job's files are copied from its working directory", async () => {
  sandbox.write('job/out/result.txt', '42\n');
  await sandbox.output(['sluice', 'run', '-J', 'maker', '-D', 'job', 'true']);
  await sandbox.bash(
    'sluice cp maker:out got && sluice cp maker:out/result.txt got/again.txt && sluice cp maker: got/all',
  );
  expect(readTree(sandbox.path('got'))).toEqual({
    'result.txt': '42\n',
    'again.txt': '42\n',
    'all/out/result.txt': '42\n',
  });
});

test('both directions of a storage copy are plain copies, with a bar on a terminal', async () => {
  sandbox.write('data/a:b', 'x');
  const { stdout } = await sandbox.run(['sluice', 'cp', 'data', `:${sandbox.path('stored')}`], { terminal: true });
  await sandbox.output(['sluice', 'cp', ':stored/a:b', './back:here']);
  expect([stdout.includes('100% of 1 B'), sandbox.read('back:here')]).toEqual([true, 'x']);
});

test.each([
  [['a', 'b'], 2, 'one side of a copy is on the cluster'],
  [['a', '1:b'], 2, 'cannot be copied into a job'],
  [[':absent', 'b'], 1, 'No such file or directory'],
  [['99:', 'b'], 1, 'has no job 99'],
])('cp %j is refused', async (operands, status, message) => {
  expect(await sandbox.run(['sluice', 'cp', ...operands])).toMatchObject({
    status,
    stderr: expect.stringContaining(message),
  });
});

test('a local cluster ignores --image', async () => {
  const ignored = await sandbox.run(['sluice', 'run', '--image=x', 'true']);
  expect(ignored).toMatchObject({ status: 0, stderr: expect.stringContaining('--image is ignored') });
});
