import { expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const sluice = (line: string) => sandbox.run(['sluice', ...line.split(' ')]);

test.each([
  'create data --size 10 --readonly false --auto-mount',
  'attach --readonly true data --type nfs --nfs server:/export --auto-mount=false',
  'attach --on-client data --type hostPath --host-path /srv/data',
  'detach data',
  'delete data',
])('a local cluster needs no storage: %s', async (line) => {
  expect(await sluice(`storage ${line}`)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^.*see this machine's files already\n$/),
  });
});

test.each([
  ['create Data', 'cannot name storage'],
  ['create etc', 'choose another --mount-point'],
  ['create data --size lots', 'not a size'],
  ['create data --size 0', 'not a size'],
  ['create data --readonly=maybe', 'takes true or false'],
  ['create data --access-mode ReadWriteMny', 'did you mean "ReadWriteMany"'],
  ['attach data', 'give one of'],
  ['attach data --type nfs --claim c', '--type nfs does not go with --claim'],
  ['attach data --nfs server', 'SERVER:/PATH'],
  ['attach data --host-path ../x', 'not an absolute path'],
])('storage %s is wrong usage', async (line, words) => {
  expect(await sluice(`storage ${line}`)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
});

test('a local cluster has no storage to list and no shell to stop', async () => {
  expect(await sluice('storage list --json')).toMatchObject({ status: 0, stdout: '[]\n' });
  expect(await sluice('shell stop --cluster local')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('no shell'),
  });
  expect((await sluice('shell -- stop')).status).toBe(127);
});
