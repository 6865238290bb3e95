// These tests tell one story, and run in order.

import { beforeAll, describe, expect, test } from 'bun:test';
import type { Outcome } from '../support/command.ts';
import { useKubernetes } from '../support/kubernetes.ts';
import { type Sandbox, until } from '../support/sandbox.ts';

const bed = useKubernetes();
const { admin } = bed;
let alice: Sandbox;
let bob: Sandbox;

beforeAll(async () => {
  [alice, bob] = await Promise.all([bed.user('alice'), bed.user('bob')]);
});

const storage = (...args: string[]): string[] => ['sluice', 'storage', ...args];
const shell = (script: string): string[] => ['sluice', 'shell', '--', 'sh', '-c', script];

async function listed(user: Sandbox): Promise<string[]> {
  const list = JSON.parse(await user.output(storage('list', '--json'))) as { name: string }[];
  return list.map(({ name }) => name);
}

async function expectRefusal(outcome: Promise<Outcome>, words: string): Promise<void> {
  const { status, stderr } = await outcome;
  expect({ status, last: stderr.trimEnd().split('\n').at(-1) }).toEqual({
    status: 1,
    last: expect.stringContaining(words),
  });
}

describe('storage', () => {
  test("an administrator's is everyone's, and a user's is their own", async () => {
    await Promise.all([
      admin.output(storage('create', 'data', '--size', '2', '--readonly', 'false')),
      alice.output(storage('create', 'mine', '--mount-point', '/mnt/mine/')),
    ]);
    expect(JSON.parse(await admin.output(storage('create', 'data', '--size=2Gi', '--json')))).toMatchObject({
      mountPoint: '/data',
      size: '2Gi',
      state: 'ready',
      owner: null,
    });
    expect([await listed(alice), await listed(bob)]).toEqual([['data', 'mine'], ['data']]);
  });

  test('the controller lends nobody its rights', async () => {
    await expectRefusal(bob.run(storage('attach', 'x', '--claim', 'sluice-storage-mine')), 'only an administrator');
    await expectRefusal(bob.run(storage('attach', 'x', '--host-path', admin.work)), 'only an administrator');
    await expectRefusal(admin.run(storage('attach', 'x', '--claim', 'sluice-state')), "is the controller's");
    await expectRefusal(bob.run(storage('detach', 'data')), 'not yours');
    await expectRefusal(bob.run(storage('delete', 'mine', '--force')), 'not yours');
    await expectRefusal(bob.run(['sluice', 'batch', '--storage', 'mine', 'true']), 'unknown storage');
  });

  test('what could not be mounted is refused, and leaves nothing', async () => {
    await expectRefusal(admin.run(storage('attach', 'x', '--host-path', admin.work)), 'PodSecurity');
    await expectRefusal(bob.run(storage('create', 'x', '--mount-point', '/data/x')), 'overlaps storage data');
    await expectRefusal(bob.run(storage('create', 'x', '--storage-class', 'none')), '"none" not found');
    expect(await bed.kubectl('get', 'pvc,pod', '--output=name')).not.toContain('storage-x');
  });
});

describe('shell', () => {
  test('a command has its own streams and status, and can write to fresh storage', async () => {
    const script = 'tee /data/note /mnt/mine/note; id -un >&2; exit 3';
    const { status, stdout, stderr } = await alice.run(shell(script), { input: 'hello\n' });
    expect({ status, stdout, stderr }).toEqual({
      status: 3,
      stdout: 'hello\n',
      stderr: expect.stringMatching(/alice\n$/),
    });
    expect((await alice.run(['sluice', 'shell', '--', 'stop'])).status).toBe(127);
  });

  test('much data passes both ways, and a reader that leaves ends the command', async () => {
    const through = 'head -c 20000000 /dev/urandom > big; sluice shell -- cat < big | (sleep 1; cmp - big)';
    expect(await alice.bash(`${through} && sluice shell -- yes | head -1`)).toEqual({
      status: 0,
      stdout: 'y\n',
      stderr: '',
    });
  });

  test('a terminal is resized and interrupted, and a login shell has the Slurm commands', async () => {
    const session = alice.spawn(['sluice', 'shell'], { terminal: true });
    await session.waitForOutput('$ ');
    session.resize(101, 33);
    session.write('until stty size | grep 101; do sleep 0.1; done; sleep 600\n');
    await session.waitForOutput('33 101');
    expect(await alice.output(['sluice', 'shell', '--', 'sh', '-lc', 'sinfo -h -o %R'])).toBe('compute');
    session.write('\x03');
    await session.waitForOutput(/\^C[^]*\$ /);
    session.write('exit 7\n');
    expect((await session.finished).status).toBe(7);
  });

  test('its jobs get the storage and the batch image', async () => {
    await alice.output(['sluice', 'config', 'set', 'batch-image', 'testbed/debian-alt:1']);
    const output = await alice.output(shell('cd /data && srun -Q cat note /etc/testbed-image'));
    expect(output).toMatch(/^hello\n.*debian-alt/);
  });

  test('storage that is not mounted by itself is in a job that names it', async () => {
    await bob.output(storage('create', 'extra', '--auto-mount', 'false'));
    await bob.output(['sluice', 'config', 'set', 'batch-working-directory', '/data']);
    const look = (...options: string[]): Promise<string> =>
      bob.output(['sluice', 'run', ...options, '--wrap', 'pwd; if [ -w /extra ]; then echo mounted; fi']);
    expect(await Promise.all([look(), look('--storage', 'extra')])).toEqual(['/data', '/data\nmounted']);
    await bob.output(storage('detach', 'extra'));
  });

  test('a background process outlives its session, and keeps the pod from being replaced', async () => {
    await alice.output(shell('while echo tick; do touch /tmp/alive; sleep 0.2; done &'));
    await alice.output(['sluice', 'config', 'set', 'shell-image', 'testbed/busybox:1']);
    const kept = await alice.run(shell('rm /tmp/alive; until test -e /tmp/alive; do sleep 0.1; done'));
    expect(kept).toMatchObject({ status: 0, stderr: expect.stringContaining('"sluice shell stop" applies') });
    await expectRefusal(alice.run(storage('delete', 'mine', '--force')), 'in use by shell-alice');

    expect(await alice.output(['sluice', 'shell', 'stop', '--json'])).toContain('true');
    expect(await alice.output(['sluice', 'shell'], { input: 'cat /etc/testbed-image\n' })).toContain('busybox');
  });

  test('a pod that has died is replaced, even before Kubernetes knows', async () => {
    await alice.run(shell('kill 1; sleep 600'));
    expect(await alice.output(shell('hostname'))).toBe('shell-alice');
  });

  test('an image that cannot be had leaves no pod', async () => {
    await bob.output(['sluice', 'config', 'set', 'shell-image', 'Not/An/Image']);
    await expectRefusal(bob.run(shell('true')), 'Not/An/Image');
    expect(await bed.kubectl('get', 'pod', '--output=name')).not.toContain('shell-bob');
  });
});

describe('removing storage', () => {
  test('detaching keeps the data, and an unused shell follows the change', async () => {
    await alice.output(storage('detach', 'mine'));
    expect(await alice.output(storage('detach', 'mine'))).toContain('already');
    await expectRefusal(alice.run(storage('detach', 'dat')), 'did you mean "data"');
    await alice.output(storage('attach', 'mine', '--claim', 'sluice-storage-mine', '--readonly'));
    expect(await alice.run(shell('cat /mine/note; touch /mine/note'))).toMatchObject({ status: 1, stdout: 'hello\n' });
  });

  test('deleting needs consent and no job, and destroys the claim', async () => {
    await expectRefusal(alice.run(storage('delete', 'mine')), '--force');
    const job = await alice.submit('--hold', '--wrap', 'true');
    await expectRefusal(alice.run(storage('delete', 'mine', '--force')), `in use by job ${job}`);
    await alice.output(['scancel', job]);
    await alice.output(storage('delete', 'mine', '--force'));
    const isGone = async () => !(await bed.kubectl('get', 'pvc', '--output=name')).includes('mine');
    await until(isGone, 'the claim to go');
  });

  test('a cluster that is made anew finds the storage again', async () => {
    await admin.output(['sluice', 'cluster', 'delete', '--force']);
    await admin.output(bed.createCommand());
    expect(await listed(admin)).toEqual(['data']);
  });
});
