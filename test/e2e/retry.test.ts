import { beforeAll, describe, expect, test } from 'bun:test';
import { recordOf } from '../support/inquiries.ts';
import { until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const job = (...args: string[]) => sandbox.run(['sluice', 'job', ...args]);
const retry = async (...args: string[]): Promise<string> =>
  JSON.parse(await sandbox.output(['sluice', 'job', 'retry', '--json', ...args])).id;

beforeAll(() => sandbox.createCluster('name: test\ntype: local\nnodes:\n  - { names: n1, cpus: 8, memory: 8G }\n'));

describe('job retry', () => {
  test('runs the script as it was submitted, with new limits', async () => {
    sandbox.write(
      'a.sh',
      '#!/bin/bash\n#SBATCH --mem=100 -c2 -t5\necho "$1 $SEED $SLURM_MEM_PER_NODE $SLURM_CPUS_PER_TASK"\nexit 1\n',
    );
    const first = await sandbox.submit('--export=ALL,SEED=7', 'a.sh', 'word');
    await sandbox.waitForEnd(first);
    sandbox.write('a.sh', '#!/bin/bash\necho edited\n');
    const second = await retry(first, '--mem', '1G', '-t', '2:00:00');
    await sandbox.waitForEnd(second);
    expect(sandbox.read(`slurm-${second}.out`)).toBe('word 7 1024 2\n');
    expect(await sandbox.output(['sacct', '-nXP', '-j', second, '-o', 'timelimit,jobname'])).toBe('02:00:00|a.sh');
    expect((await job('retry', first, '--mem=lots')).status).toBe(2);
  });

  test("runs an array's failed and cancelled elements, which still see the whole array's size", async () => {
    const script =
      'echo $SLURM_ARRAY_TASK_COUNT $SLURM_ARRAY_TASK_MIN $SLURM_ARRAY_TASK_MAX; [ -e fixed -o $((SLURM_ARRAY_TASK_ID % 3)) != 1 ]';
    const first = await sandbox.submit('--array=0-8%4', '--hold', '--wrap', script);
    expect((await job('retry', first)).stderr).toContain('has not ended');
    await sandbox.bash(`scancel ${first}_[5-6] && scontrol release ${first}`);
    expect((await job('wait', first)).stdout).toEndWith('(4/9 completed, 5 failed)\n');

    sandbox.write('fixed', '');
    const { stdout } = await job('retry', first);
    expect(stdout).toEndWith(`to retry ${first}_[1,4-7%4]\n`);
    const second = /\d+/.exec(stdout)?.[0] ?? '';
    expect((await job('wait', second)).status).toBe(0);
    expect(sandbox.read(`slurm-${second}_4.out`)).toBe('9 0 8\n');
    expect((await job('retry', second)).stderr).toContain(`no element of job ${second} has failed`);
    expect((await job('retry', `${first}_0`, '--all')).stdout).toEndWith(`${first}_[0%4]\n`);
  });

  test('does not skip a dependency that was never met', async () => {
    const failed = await sandbox.submit('--wrap', 'false');
    const dependent = await sandbox.submit(`-dafterok:${failed}`, '--kill-on-invalid-dep=yes', '--wrap', 'true');
    await sandbox.waitForEnd(dependent);
    expect((await job('wait', await retry(dependent))).stdout).toEndWith('was cancelled\n');
    expect((await job('wait', await retry(dependent, `--dependency=afterany:${failed}`))).status).toBe(0);
  });

  test('records the commit that its folder has now', async () => {
    const [broken, mended] = ['a'.repeat(40), 'b'.repeat(40)];
    sandbox.write('project/.git/HEAD', broken);
    const first = await sandbox.output(['sbatch', '--parsable', '--wrap', 'false'], { cwd: 'project' });
    await sandbox.waitForEnd(first);
    sandbox.write('project/.git/HEAD', mended);
    const second = await retry(first);
    expect([(await recordOf(sandbox, first)).commit, (await recordOf(sandbox, second)).commit]).toEqual([
      broken,
      mended,
    ]);
  });

  test('refuses a job that has no script', async () => {
    await sandbox.output(['srun', '-J', 'typed', 'true']);
    await job('wait', 'typed');
    expect((await job('retry', 'typed')).stderr).toContain('it was started by srun');
  });
});

describe('progress', () => {
  test('is drawn on a terminal, and printed as it changes elsewhere', async () => {
    const script = 'case $SLURM_ARRAY_TASK_ID in 1) ;; 2) exit 1 ;; *) until [ -e go ]; do sleep 0.2; done ;; esac';
    const array = await sandbox.submit('--array=1-4%1', '-J', 'sweep', '--wrap', script);
    const midway = '[#####xxxxx>>>>>-----] 1/4 completed, 1 failed, 1 running, 1 pending';
    const drawn = sandbox.spawn(['sluice', 'job', 'wait', array], { terminal: true });
    const table = sandbox.spawn(['sluice', 'job', 'ls', '--watch', '--name=sweep'], { terminal: true });
    const lines = sandbox.spawn(['sluice', 'job', 'ls', '--watch', '--name=sweep', '--json']);
    await Promise.all([drawn.waitForOutput(`Job ${array} ${midway}`), table.waitForOutput(midway)]);
    const logged = sandbox.spawn(['sluice', 'job', 'wait', array]);
    await logged.waitForOutput(`sluice: job ${array}: 1/4 completed, 1 failed, 1 running, 1 pending\n`);

    sandbox.write('go', '');
    const ending = `Job ${array} failed with exit status 1 (3/4 completed, 1 failed)`;
    expect(await logged.finished).toMatchObject({ status: 1, stdout: `${ending}\n` });
    expect((await drawn.finished).stdout).toEndWith(`${ending}\r\n`);
    await table.waitForOutput('[###############xxxxx] 3/4 completed, 1 failed');
    await until(() => lines.stdout.includes('"state":"FAILED"') && lines.stdout.endsWith('\n'));
    expect(JSON.parse(lines.stdout.trimEnd().split('\n').at(-1) ?? '')).toMatchObject([{ id: array, exitStatus: 1 }]);
    table.write('\x03');
    lines.kill('SIGINT');
    expect([(await table.finished).status, (await lines.finished).status]).toEqual([0, 0]);
  });
});
