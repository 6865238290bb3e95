// What the recorded cases cannot show: races, the newer spellings, and where sluice parts from Slurm.

import { beforeAll, describe, expect, test } from 'bun:test';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Sandbox, until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

beforeAll(() =>
  sandbox.createCluster(`name: test
type: local
strict: true
nodes:
  - names: node[1-2]
    cpus: 4
    memory: 8000M
    gpus: a100:2
partitions:
  - name: batch
    default: true
`),
);

describe('scontrol', () => {
  test('host lists are worked out without starting a controller', async () => {
    await using fresh = new Sandbox();
    const env = { SLURM_JOB_NODELIST: 'n[1-2]' };
    expect(await fresh.output(['scontrol', 'show', 'hostnames'], { env })).toBe('n1\nn2');
    expect(await fresh.output(['scontrol', 'show', 'hostlist', '/dev/stdin'], { input: 'a1\na2\n' })).toBe('a[1-2]');
    expect(existsSync(join(fresh.home, 'state'))).toBe(false);
  });

  test('resources are spelled as in Slurm 24.11', async () => {
    const id = await sandbox.submit('-H', '-c2', '--mem=2G', '--gres=gpu:a100:1', '--wrap', 'true');
    const record = await sandbox.output(['scontrol', 'show', 'jobid', '-dd', id]);
    expect(record.match(/\S*(TRES|Tres)\S*/g)).toEqual([
      'ReqTRES=cpu=2,mem=2G,node=1,billing=2,gres/gpu=1',
      'AllocTRES=(null)',
      'TresPerNode=gres/gpu:a100:1',
      'TresPerTask=cpu=2',
    ]);
  });

  test('every word about a partition is a key and a value', async () => {
    const words = (await sandbox.output(['scontrol', 'show', 'part', '-o'])).split(' ');
    expect(words.filter((word) => !/^\w+=.+/.test(word))).toEqual([]);
  });

  test('State=IDLE returns drained nodes to service and leaves the others alone', async () => {
    await sandbox.output(['scontrol', 'update', 'NodeName=node2', 'State=drain', 'Reason=bad disk']);
    expect(await sandbox.output(['scontrol', 'show', 'node', 'node2'])).toContain('Reason=bad disk [');
    await sandbox.output(['scontrol', 'update', 'NodeName=ALL', 'State=idle']);
    expect(await sandbox.output(['scontrol', 'show', 'nodes'])).not.toContain('DRAIN');
  });

  test('a command that has no counterpart is refused with the alternative', async () => {
    const { status, stderr } = await sandbox.run(['scontrol', 'shutdown']);
    expect(status).toBe(1);
    expect(stderr).toMatch(/^scontrol: error: .* is not supported: use "sluice cluster stop"\n$/);
  });
});

describe('scancel', () => {
  test('the end of input is a no', async () => {
    const id = await sandbox.submit('-H', '--wrap', 'true');
    await sandbox.output(['scancel', '-i', id]);
    expect(await sandbox.output(['squeue', '-h', '-j', id, '-o', '%T'])).toBe('PENDING');
  });

  test('a filter with an empty value cancels nothing', async () => {
    const id = await sandbox.submit('-H', '--wrap', 'true');
    for (const option of ['-n', '-p', '-A', '-q', '-w', '-R', '--wckey']) await sandbox.output(['scancel', option, '']);
    expect(await sandbox.output(['squeue', '-h', '-j', id, '-o', '%T'])).toBe('PENDING');
  });
});

describe('sacctmgr', () => {
  const list = (names: string) => sandbox.output(['sacctmgr', '-nP', 'show', 'account', names, 'format=account']);

  test('no change is lost when many are made at once', async () => {
    const names = Array.from({ length: 10 }, (_, index) => `race${index}`);
    await Promise.all(names.map((name) => sandbox.output(['sacctmgr', '-i', 'add', 'account', name])));
    expect(await list(names.join())).toBe(names.join('\n'));
  });

  test('a change made while the question is open is kept too', async () => {
    const asking = sandbox.spawn(['sacctmgr', 'add', 'account', 'slow']);
    await until(() => asking.stdout.includes('(N/y)'), 'the question');
    await sandbox.output(['sacctmgr', '-i', 'add', 'account', 'quick']);
    asking.write('y\n');
    expect((await asking.finished).status).toBe(0);
    expect(await list('quick,slow')).toBe('quick\nslow');
  });

  test('the end of input discards the change', async () => {
    expect(await sandbox.output(['sacctmgr', 'add', 'account', 'unconfirmed'])).toEndWith(' Changes Discarded');
    expect(await list('unconfirmed')).toBe('');
  });

  test("a job gets the user's default account and QOS, and keeps that account from being deleted", async () => {
    const { stdout, stderr } = await sandbox.bash(`set -e
      {
        sacctmgr -i add qos high
        sacctmgr -i add account lab QOS=high,normal DefaultQOS=high
        sacctmgr -i add user "$(id -un)" DefaultAccount=lab
      } >/dev/null
      squeue -h -o '%a %q' -j "$(sbatch --parsable -H --wrap true)"
      sacctmgr -nP show users withassoc format=account,qos where user="$(id -un)" cluster=test
      sacctmgr -i modify user "$(id -un)" set DefaultAccount=root >/dev/null
      sacctmgr -i delete account lab`);
    expect(stdout).toBe('lab high\nroot|normal\nlab|high,normal\n');
    expect(stderr).toContain('Job(s) active');
  });
});
