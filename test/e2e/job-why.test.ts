import { afterEach, beforeAll, describe, expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { why } from '../support/inquiries.ts';
import { until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const submit = (script: string, ...options: string[]) => sandbox.submit(...options, '--wrap', script);
const scontrol = (...args: string[]) => sandbox.output(['scontrol', ...args]);

// Only a strict cluster queues what can never run.
beforeAll(() =>
  sandbox.createCluster(`
strict: true
enforce: true
killWait: 1
nodes: [{names: "n[1-2]", cpus: 2, memory: 1000M, gpus: "a100:1"}]
defaults: {memPerCpu: 300M}
partitions: [{name: main, default: true}, {name: short, maxTime: "10:00"}]
`),
);
afterEach(() => sandbox.bash('scancel --me; while [ -n "$(squeue -h)" ]; do sleep 0.1; done'));

describe('a pending job', () => {
  test('names what it lacks, who has it, who is ahead, and when it starts', async () => {
    const holder = await submit('sleep 600', '-N2', '--gres=gpu:1', '--time=30');
    const first = await submit('true', '--gres=gpu:1', '--time=5');
    const second = await submit('true', '--gres=gpu:1', '--time=5');
    const waiting = await why(sandbox, first, 'resources');
    expect(waiting).toMatchObject({ outlook: 'wait', waitsFor: [holder], expectedStartAt: expect.any(String) });
    expect(waiting.summary).toContain(`waits for GPUs (it needs 1, with 0 free), held by job ${holder} (`);
    expect(await sandbox.output(['sluice', 'job', 'why', second])).toMatch(
      new RegExp(
        `^Job ${second} is number 2 in line for partition main, behind job ${first} .*\nWait: .* starts by .*, in `,
      ),
    );
  });

  test('says why there is no estimate', async () => {
    const holder = await submit('sleep 600', '-N2', '--exclusive');
    const { advice, expectedStartAt } = await why(sandbox, await submit('true'), 'resources');
    expect(advice).toMatch(new RegExp(`job ${holder} .* has no time limit`));
    expect(expectedStartAt).toBeNull();
  });

  test('follows its dependencies to what is wrong', async () => {
    const held = await submit('false', '--hold');
    const middle = await submit('true', `--dependency=afterok:${held}`);
    const last = await submit('true', `--dependency=afterok:${middle}`);
    expect((await why(sandbox, held, 'held')).advice).toContain(`"scontrol release ${held}"`);
    expect(await why(sandbox, last, 'dependency')).toMatchObject({
      outlook: 'blocked',
      waitsFor: [middle],
      advice: `Waiting will not help, because job ${held} is held.`,
    });

    await scontrol('release', held);
    const hopeless = await why(sandbox, middle, 'dependency', /FAILED/);
    expect(hopeless).toMatchObject({
      outlook: 'never',
      summary: `Job ${middle} waits for job ${held} to succeed (it ended as FAILED).`,
    });
    expect(await why(sandbox, last, 'dependency')).toMatchObject({
      outlook: 'never',
      advice: expect.stringContaining('FAILED'),
    });

    await sandbox.bash(/"(scontrol .*)"/.exec(hopeless.advice ?? '')?.[1] ?? 'false');
    await why(sandbox, last, 'none', /completed/);
  });

  test('waits for a running job, a namesake, its begin time or its array', async () => {
    const array = await submit('sleep 600', '--array=1-3%1', '--job-name=sweep');
    expect((await why(sandbox, array, 'array-limit')).context).toEqual([
      `The elements of ${array}: 1 RUNNING, 2 PENDING.`,
    ]);
    const after = await why(sandbox, await submit('true', `--dependency=afterany:${array}_1`), 'dependency');
    expect(after).toMatchObject({ outlook: 'wait', waitsFor: [`${array}_1`] });
    const singleton = await why(
      sandbox,
      await submit('true', '--dependency=singleton', '--job-name=sweep'),
      'dependency',
    );
    expect(singleton.waitsFor).toContain(`${array}_1`);
    expect((await why(sandbox, await submit('true', '--begin=now+2hours'), 'begin-time')).summary).toMatch(
      /in (2h|1h59m)/,
    );
  });

  test('can never run with too much time or too many nodes', async () => {
    const long = await submit('true', '-p', 'short', '--time=60');
    const limit = await why(sandbox, long, 'limit');
    expect(limit).toMatchObject({
      outlook: 'never',
      summary: `Job ${long} asks for 1h, and partition short allows 10m.`,
    });
    const large = await why(sandbox, await submit('true', '-N3'), 'too-large');
    expect(large).toMatchObject({
      outlook: 'never',
      summary: expect.stringContaining('on 3 nodes, and partition main has 2 nodes'),
    });
  });

  test('needs an administrator for a drained node or a closed partition', async () => {
    await scontrol('update', 'nodename=n2', 'state=drain', 'reason=bad fan');
    await scontrol('update', 'partitionname=short', 'state=down');
    const drained = await why(sandbox, await submit('true', '-N2'), 'nodes-unavailable');
    const closed = await why(sandbox, await submit('true', '-p', 'short'), 'partition');
    await scontrol('update', 'nodename=n2', 'state=resume');
    await scontrol('update', 'partitionname=short', 'state=up');
    expect(drained).toMatchObject({ outlook: 'blocked', summary: expect.stringContaining('n2 (drained: bad fan)') });
    expect(closed.outlook).toBe('blocked');
  });
});

test('a waiting step names the step that holds what it needs', async () => {
  const script = `srun -N1 -n1 -w n1 -J elsewhere sh -c 'touch a; sleep 600' & until [ -e a ]; do sleep 0.1; done
    srun -N1 -n1 -w n2 -J hog sh -c 'touch b; sleep 600' & until [ -e b ]; do sleep 0.1; done
    srun -N1 -n1 -w n2 hostname`;
  const job = await submit(script, '-N2');
  const { summary, waitsFor } = await why(sandbox, job, 'step-waiting');
  expect(waitsFor).toEqual([`${job}.1`]);
  expect(summary).toMatch(new RegExp(`srun of hostname has waited .*, step ${job}.1 \\(hog\\) holds 1 CPU`));
});

describe('a job that ended badly', () => {
  test('names the task that failed first, not the worst, with the last lines of its errors', async () => {
    sandbox.write(
      'task.sh',
      `#!/bin/sh
      if [ $SLURM_PROCID = 3 ]; then seq 5000 >&2; printf 'loading\\r\\033[31mno such tensor\\n' >&2; echo $$ >first; exit 3; fi
      until [ -s first ] && ! kill -0 $(cat first) 2>/dev/null; do sleep 0.1; done; sleep 0.2; exit 9`,
    );
    const job = await submit('echo progress; srun ./task.sh', '-N2', '-n4', '--error=errors');
    const { summary, firstFailure, errorLines } = await why(sandbox, job, 'failed');
    expect(summary).toBe(
      `Job ${job} failed: first task 3 of step ${job}.0 (task.sh) on n2 exited with status 3, and then its script exited with status 9.`,
    );
    expect(firstFailure).toEqual({ step: `${job}.0`, task: 3, node: 'n2', exitCode: 3, signal: 0 });
    expect(errorLines).toHaveLength(10);
    expect(errorLines).toContain('no such tensor');
    expect(errorLines).not.toContain('progress');
  });

  test('is, for an array, its element that failed', async () => {
    const job = await submit(
      'echo element $SLURM_ARRAY_TASK_ID; [ $SLURM_ARRAY_TASK_ID != 2 ] || no-such-tool',
      '--array=1-3',
    );
    await sandbox.waitForEnd(job);
    expect(await sandbox.output(['sluice', 'job', 'why', job])).toMatch(
      new RegExp(
        `^Job ${job}_2 failed on n\\d: .* 127.\n.*cannot find.\n.*2 COMPLETED, 1 FAILED.\n\n.*\n  element 2\n.*not found$`,
      ),
    );
  });

  test('compares the memory that it used with what it asked for', async () => {
    const { summary, advice } = await why(sandbox, await submit('tail /dev/zero', '--mem=100M'), 'out-of-memory');
    expect(summary).toMatch(
      /ran out of memory on n\d: its script was last seen using [\d.]+[MG] of the 100M that it asked for/,
    );
    expect(advice).toContain('--mem=200M');
  });

  test('names the output file that cannot be written', async () => {
    const path = join(sandbox.write('a-file', ''), 'out');
    const { summary } = await why(sandbox, await submit('true', '--output', path), 'launch-failure');
    expect(summary).toEndWith(`could not start: Could not open stdout file ${path}: Not a directory.`);
  });

  test.each([
    ['n2', 'SIGKILL', 'node n2 stopped answering'],
    ['n1', 'SIGKILL', 'node n1 stopped answering'],
    ['n1', 'SIGTERM', 'node n1 was shut down'],
  ])('names the node that was lost, as %s by %s', async (node, signal, words) => {
    const job = await submit(
      `srun -N1 -n1 -w n2 sh -c 'touch started.$SLURM_JOB_ID; sleep 600'`,
      '-N2',
      '--no-requeue',
    );
    await until(() => sandbox.exists(`started.${job}`));
    process.kill(
      Number(readFileSync(join(sandbox.home, `state/clusters/test/nodes/${node}/agent.pid`), 'utf8')),
      signal,
    );
    expect((await why(sandbox, job, 'node-lost')).summary).toBe(`Job ${job} lost a node: ${words}.`);
  });

  test('names the node that an administrator set down', async () => {
    const job = await submit('sleep 600', '-N2', '--no-requeue');
    await sandbox.waitForState(job, 'RUNNING');
    await scontrol('update', 'nodename=n2', 'state=down', 'reason=bad fan');
    await scontrol('update', 'nodename=n2', 'state=resume');
    expect((await why(sandbox, job, 'node-lost')).summary).toBe(`Job ${job} lost a node: n2 was set down (bad fan).`);
  });

  test('was suspended and cancelled, or missed its deadline', async () => {
    const job = await submit('sleep 600', '-N2', '--exclusive');
    expect((await why(sandbox, job, 'none')).outlook).toBe('running');
    await why(sandbox, await submit('true', '--time=1', '--deadline=now+65'), 'deadline');
    await scontrol('suspend', job);
    expect((await why(sandbox, job, 'suspended')).outlook).toBe('blocked');
    await sandbox.output(['scancel', job]);
    expect((await why(sandbox, job, 'cancelled')).summary).toMatch(/was cancelled by \S+ after/);
  });
});
