// The cluster's prologs and epilogs. These tests share a cluster, and each leaves it in service.

import { afterEach, beforeAll, expect, test } from 'bun:test';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Sandbox, until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const { work } = sandbox;

const clusterFile = (extra = ''): string => `
nodes: [{ names: "node[1-2]", cpus: 2 }]
hooks:
  prolog: ${work}/prolog.d
  epilog: ${work}/epilog.d
  taskProlog: ${work}/task-prolog.d
  taskEpilog: [${work}/task-epilog]
${extra}`;

/** Notes that it ran, and then does what the test has put into a file named after its context and node. */
const script = (name: string): string => `#!/bin/sh
echo "${name} $SLURMD_NODENAME\${SLURM_JOB_EXIT_CODE2:+ $SLURM_JOB_EXIT_CODE2}" >>${work}/trace.$SLURM_JOB_ID
orders=${work}/orders/$SLURM_SCRIPT_CONTEXT.$SLURMD_NODENAME
[ ! -e $orders ] || . $orders
`;

const trace = (job: string, node: string): string[] =>
  sandbox
    .read(`trace.${job}`)
    .split('\n')
    .filter((line) => line.includes(node));
const reasons = (): Promise<string> => sandbox.output(['sinfo', '-hR', '-o', '%n %E']);
const shown = (job: string, format: string): Promise<string> =>
  sandbox.output(['squeue', '-h', '-t', 'all', '-j', job, '-o', format]);
const update = (extra: string): Promise<string> =>
  sandbox.output(['sluice', 'cluster', 'update', '--file', sandbox.write('new.yaml', clusterFile(extra))]);

beforeAll(async () => {
  for (const name of ['prolog.d/20-b', 'prolog.d/10-a', 'prolog.d/10-a~', 'epilog.d/z', 'task-epilog']) {
    sandbox.write(name, script(name));
  }
  sandbox.write('prolog.d/README', 'not a program');
  sandbox.write('task-prolog.d/t', `${script('task-prolog')}echo export ORDER=cluster`);
  await sandbox.createCluster(clusterFile());
}, 120_000);

afterEach(async () => {
  rmSync(sandbox.path('orders'), { recursive: true, force: true });
  for (const node of ['node1', 'node2']) await sandbox.run(['scontrol', 'update', `nodename=${node}`, 'state=resume']);
});

test("they run in order on each node, with the job's facts and without its environment", async () => {
  sandbox.write('orders/prolog_slurmd.node2', 'echo "user $SLURM_JOB_USER, secret ${SECRET-unseen}"');
  sandbox.write('own', '#!/bin/sh\necho "export ORDER=$ORDER,user"');
  const step = `srun --task-prolog=${work}/own sh -c 'echo $ORDER'; exit 3`;
  const job = await sandbox.submit('-N2', '--export=ALL,SECRET=1', '--wrap', step);
  await sandbox.waitForEnd(job);
  expect(sandbox.read(`slurm-${job}.out`)).toBe('cluster,user\ncluster,user\n');
  expect(trace(job, 'node2')).toEqual([
    'prolog.d/10-a node2',
    'prolog.d/20-b node2',
    'task-prolog node2',
    'task-epilog node2',
    'epilog.d/z node2 3:0',
  ]);
  expect(trace(job, 'node1').filter((line) => line.startsWith('task-prolog'))).toHaveLength(2);
  const log = readFileSync(join(sandbox.home, 'state/clusters/test/nodes/node2/agent.log'), 'utf8');
  expect(log).toMatch(new RegExp(`job ${job} prolog .*/10-a: user \\S+, secret unseen`));
  expect(await shown(job, '%T')).toBe('FAILED');
});

test('a failed prolog drains its node, and the job is requeued held without having run', async () => {
  sandbox.write('orders/prolog_slurmd.node2', 'echo no scratch disk >&2; exit 1');
  const job = await sandbox.submit('-N2', '--wrap', 'touch ran');
  await until(async () => (await shown(job, '%T %r')) === 'PENDING launch failed requeued held');
  expect([await reasons(), sandbox.exists('ran')]).toEqual(['node2 Prolog error', false]);
  expect(trace(job, 'node2')).toEqual(['prolog.d/10-a node2', 'epilog.d/z node2 1:0']);
  const why = await sandbox.output(['sluice', 'job', 'why', job]);
  expect(why).toMatch(/Attempt 1 was requeued.*the prolog failed on node2/);
  const logs = await sandbox.run(['sluice', 'job', 'logs', job]);
  expect(logs.stderr).toContain('is waiting for "scontrol release", since it could not be started');

  rmSync(sandbox.path('orders'), { recursive: true });
  await sandbox.output(['scontrol', 'update', 'nodename=node2', 'state=resume']);
  await sandbox.output(['scontrol', 'release', job]);
  await sandbox.waitForState(job, 'COMPLETED');
  expect(sandbox.exists('ran')).toBe(true);
});

test('a failed prolog gives the same exit code while another node is still in its own', async () => {
  sandbox.write('orders/prolog_slurmd.node1', `touch ${work}/slow-prolog; sleep 600`);
  sandbox.write('orders/prolog_slurmd.node2', `until [ -e ${work}/slow-prolog ]; do sleep 0.1; done; exit 1`);
  const job = await sandbox.submit('-N2', '--no-requeue', '--wrap', 'true');
  await sandbox.waitForEnd(job);
  const recorded = await sandbox.output(['sacct', '-nXP', '-j', job, '-o', 'state,exitcode']);
  expect([recorded, await reasons()]).toEqual(['FAILED|1:0', 'node2 Prolog error']);
  for (const node of ['node1', 'node2']) expect(trace(job, node).at(-1)).toBe(`epilog.d/z ${node} 1:0`);
});

test("a failed prolog ends srun's job, which cannot be requeued", async () => {
  sandbox.write('orders/prolog_slurmd.node1', 'echo no scratch disk; exit 1');
  const outcome = await sandbox.run(['srun', '-w', 'node1', 'echo', 'ran']);
  expect(outcome).toMatchObject({ status: 1, stdout: '' });
  await until(async () => (await reasons()) === 'node1 Prolog error');
});

test('a job is completing while its epilog runs, and keeps its outcome when that fails', async () => {
  sandbox.write('orders/epilog_slurmd.node1', `until [ -e ${work}/go ]; do sleep 0.1; done; exit 1`);
  const job = await sandbox.submit('-w', 'node1', '--wrap', 'true');
  await sandbox.waitForState(job, 'COMPLETING');
  sandbox.write('go', '');
  await sandbox.waitForState(job, 'COMPLETED');
  expect(await reasons()).toBe('node1 Epilog error');
});

test('cancelling a job kills its prolog, and drains nothing', async () => {
  sandbox.write('orders/prolog_slurmd.node1', `touch ${work}/in-prolog; sleep 600`);
  const job = await sandbox.submit('-w', 'node1', '--wrap', 'true');
  await until(() => sandbox.exists('in-prolog'));
  await sandbox.output(['scancel', job]);
  await sandbox.waitForEnd(job);
  expect([await shown(job, '%T'), await reasons()]).toEqual(['CANCELLED', '']);
  expect(trace(job, 'node1').map((line) => line.split(' ')[0])).toEqual(['prolog.d/10-a', 'epilog.d/z']);
});

test('a failed task prolog fails its task, and drains nothing', async () => {
  sandbox.write('orders/prolog_task.node1', 'exit 4');
  const outcome = await sandbox.run(['srun', '-w', 'node1', 'echo', 'ran']);
  expect(outcome).toMatchObject({ status: 4, stdout: '', stderr: expect.stringContaining('failed status=4') });
  expect(await reasons()).toBe('');
});

test('an update leaves a running job alone, and then a prolog that hangs sends a job elsewhere', async () => {
  const running = await sandbox.submit('-w', 'node2', '--wrap', 'touch up; until [ -e end ]; do sleep 0.1; done');
  await until(() => sandbox.exists('up'));
  await update('  timeout: 5\n  holdOnFailure: false');
  sandbox.write('orders/prolog_slurmd.node1', 'sleep 600');
  const job = await sandbox.submit('-c2', '--wrap', 'echo $SLURMD_NODENAME');
  await until(async () => (await reasons()) === 'node1 Prolog error');
  sandbox.write('end', '');
  await sandbox.waitForState(running, 'COMPLETED');
  await sandbox.waitForState(job, 'COMPLETED');
  expect(sandbox.read(`slurm-${job}.out`)).toBe('node2\n');
});

test("a user's temporary files are cleared after their last job, unless they are root", async () => {
  await using alone = new Sandbox();
  await alone.createCluster(`hooks: { builtIn: temporary-files, temporaryFolders: ${alone.root}/tmp }`);
  await alone.waitForEnd(await alone.submit('--wrap', 'touch ran $TMPDIR/scratch'));
  expect([alone.exists('ran'), alone.exists('../tmp/scratch')]).toEqual([true, process.getuid?.() === 0]);
});
