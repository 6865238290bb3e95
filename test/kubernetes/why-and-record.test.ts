import { beforeAll, expect, test } from 'bun:test';
import { recordOf, why } from '../support/inquiries.ts';
import { BED_IMAGE, useKubernetes } from '../support/kubernetes.ts';
import { BedJobs } from '../support/kubernetes-jobs.ts';

const bed = useKubernetes({ clusterFile: 'killWait: 2\n' });
const jobs = new BedJobs(bed);
const { admin } = bed;
const COMMIT = '0123456789abcdef0123456789abcdef01234567';

// No time limit is shorter than a minute, which the other tests fill.
let overdue: string;
beforeAll(async () => {
  admin.write('.git/HEAD', `${COMMIT}\n`);
  overdue = await jobs.submit('echo epoch 1; sleep 600', '--time=1');
  await jobs.waitForStatus(overdue, /^RUNNING/);
}, 240_000);

test("the record has the bed's blocks and racks, its zone, GPU model and image, and probe prints them", async () => {
  const job = await jobs.submit(
    'sluice probe --require-same-spine',
    '-N3',
    '--nodelist=node[1-3]',
    '--gres=gpu:1',
    '-c1',
    '--mem=300M',
  );
  await jobs.waitForAttempts(job, /COMPLETED/);
  const { commit, warnings, attempts } = await recordOf(admin, job, (record) =>
    record.attempts[0].nodes.every((node) => node.imageDigest),
  );
  const nameOn = (machine: string) => attempts[0].nodes.find((node) => node.machine === machine)?.name ?? '';
  expect({ commit, warnings }).toEqual({ commit: COMMIT, warnings: [] });
  const { spine, spines } = attempts[0].topology;
  expect([spine, ...spines.map(({ name }) => name)]).toEqual(['same', 'block1']);
  expect(spines[0].switches.map(({ name, nodes }) => [name, nodes.toSorted()])).toEqual([
    ['rack1', [nameOn('node1'), nameOn('node2')].sort()],
    ['rack2', [nameOn('node3')]],
  ]);
  for (const node of attempts[0].nodes) {
    expect(node).toMatchObject({
      zone: 'zone1',
      gpuModel: 'Fake-GPU',
      instanceId: null,
      imageDigest: expect.stringMatching(/^sha256:/),
    });
  }
  for (const verb of ['info', 'logs']) {
    expect(await admin.output(['sluice', 'job', verb, job])).toMatch(
      new RegExp(`  block1\n  ├─ rack1: .*\n  └─ rack2: ${nameOn('node3')}`),
    );
  }
});

test('jobs that end badly are explained, and even the shortest has its image', async () => {
  const failed = await jobs.submit(
    `srun -K sh -c '[ $SLURM_PROCID = 0 ] && sleep 600; echo broken >&2; exit 3'`,
    '-N2',
  );
  const hungry = await jobs.submit('tail /dev/zero', '--mem=100M');
  const unwritable = await jobs.submit('true', '--output=/etc/out');
  const { summary, errorLines } = await why(admin, failed, 'failed');
  expect(summary).toMatch(
    new RegExp(
      `first task 1 of step ${failed}.0 \\(sh\\) on job${failed}-1 \\(machine node\\d\\) exited with status 3`,
    ),
  );
  expect(errorLines).toContain('broken');
  expect((await why(admin, hungry, 'out-of-memory')).summary).toContain('100M');
  expect((await why(admin, unwritable, 'launch-failure')).summary).toContain('/etc/out: Permission denied');
  await recordOf(admin, unwritable, ({ attempts }) => attempts[0].nodes[0].imageDigest);
});

test('pending jobs and steps say what they wait for', async () => {
  const gpus = ['--nodelist=node4', '--gres=gpu:2', '-c1', '--mem=300M', '--time=10'];
  const holder = await jobs.submit('srun sleep 600 & srun sleep 600', ...gpus);
  expect((await why(admin, holder, 'step-waiting')).waitsFor).toEqual([`${holder}.0`]);
  const [first, second] = [await jobs.submit('true', ...gpus), await jobs.submit('true', ...gpus)];
  const dependent = await jobs.submit('true', `--dependency=afterok:${second}`);
  const waiting = await why(admin, first, 'resources');
  expect(waiting).toMatchObject({ outlook: 'wait', waitsFor: [holder], expectedStartAt: expect.any(String) });
  expect((await why(admin, second, 'priority')).waitsFor).toEqual([first]);
  expect((await why(admin, dependent, 'dependency')).outlook).toBe('wait');
  await admin.output(['scancel', first, second, holder]);
  expect((await why(admin, dependent, 'dependency', /CANCELLED/)).outlook).toBe('never');
});

test('a quota is named', async () => {
  await bed.kubectl('create', 'quota', 'tight', '--hard=pods=1');
  await jobs.waitForOutput(bed.kubectlCommand('get', 'quota', 'tight'), /pods: \d+\/1/);
  const job = await jobs.submit('true');
  const { outlook } = await why(admin, job, 'quota', /exceeded quota: tight/);
  await admin.output(['scancel', job]);
  await bed.kubectl('delete', 'quota', 'tight');
  expect(outlook).toBe('wait');
});

test('a preempted job says so', async () => {
  const job = await jobs.submit('sleep 600', '--no-requeue');
  const [machine] = await jobs.machinesOf(job);
  const host = 'kubernetes.io/hostname';
  // It cannot share a machine with the job's pod, which is therefore the scheduler's only victim.
  const apart = [{ topologyKey: host, labelSelector: { matchLabels: { 'sluice/allocation': `job${job}` } } }];
  await jobs.apply(
    { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: bed.namespace }, value: 1000 },
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'urgent' },
      spec: {
        priorityClassName: bed.namespace,
        restartPolicy: 'Never',
        nodeSelector: { [host]: machine },
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
        securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } },
        containers: [
          {
            name: 'urgent',
            image: BED_IMAGE,
            command: ['true'],
            securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
          },
        ],
      },
    },
  );
  try {
    expect((await why(admin, job, 'preempted')).summary).toMatch(/was preempted.*higher priority/);
  } finally {
    await bed.kubectl('delete', 'priorityclass', bed.namespace);
  }
});

test('a time limit is named, and the samples are kept', async () => {
  expect((await why(admin, overdue, 'time-limit')).errorLines[0]).toBe('epoch 1');
  await recordOf(admin, overdue, ({ attempts }) => attempts[0].use.samples.length > 5);
});

test('a job that loses a node says so, and which machine took its place', async () => {
  const job = await jobs.submit('echo started; [ -n "$SLURM_RESTART_COUNT" ] || sleep 600');
  await jobs.waitForLog(job, /started/);
  const [machine] = await jobs.machinesOf(job);
  await admin.output(['scontrol', 'update', `nodename=${machine}`, 'state=drain', 'reason=test']);
  await bed.kubectl('delete', 'pod', '-l', `sluice/allocation=job${job}`, '--wait=false');
  expect((await why(admin, job, 'none', /completed/)).context).toEqual([
    `Attempt 1 lost a node: its pod on ${machine} was deleted.`,
  ]);
  expect(await admin.output(['sluice', 'job', 'info', job])).toMatch(
    new RegExp(`Attempt 2: node\\d replaced ${machine}\n`),
  );
});
