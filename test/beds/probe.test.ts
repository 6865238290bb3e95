/** `sluice probe` in the jobs of a real Slurm. */
import { expect, setDefaultTimeout, test } from 'bun:test';
import { useSlurm } from '../support/slurm.ts';

setDefaultTimeout(120_000);
const { user } = useSlurm({ TESTBED_SLURM_TOPOLOGY: '1' });

/** `sbatch --wait` asks only every few seconds. */
async function batch(script: string, ...options: string[]): Promise<string> {
  const job = await user.submit(...options, '--wrap', `${script}; echo "status $?"`);
  await user.waitForEnd(job);
  return user.read(`slurm-${job}.out`);
}

test("draws Slurm's own tree of switches, and stops a job that spans two spines", async () => {
  const output = await batch('sluice probe --require-same-spine -- touch ran', '-N4');
  expect(output).toContain(
    `Network:
  spine1
  ├─ leaf1: node1
  └─ leaf2: node2
  spine2
  └─ leaf3: node[3-4]
  Warning: the nodes do not share one spine: node[1-2] under spine1; node[3-4] under spine2
`,
  );
  expect(output).toEndWith('status 1\n');
  expect(user.exists('ran')).toBe(false);
});

test.each([
  ['--ntasks-per-node=2', '--cpus-per-task=2'],
  ['--ntasks=3', '--gpus-per-task=1'],
  ['--exclusive', '--export=NONE'],
])('reports around a command in a job with %s %s', async (...options) => {
  const sluice = await user.output(['which', 'sluice']);
  const script = `export PATH=/usr/bin:/bin SLURM_CONF=${user.env.SLURM_CONF} SLURM_EXPORT_ENV=ALL
    ${sluice} probe --require-same-spine -- srun sh -c 'echo task; exit 4'`;
  const output = await batch(script, '-N2', '--nodelist=node[1-2]', ...options);
  // Slurm's srun may report a task's end before it passes on its output.
  expect(output).toMatch(
    /leaf2: node2\n\n(srun: [^\n]*\n)*task\n.*Exit status: +4\n.*CPUs: +[\d.]+ of \d.*status 4\n$/s,
  );
});

test('gives JSON with the commit, beside a step that holds the whole allocation', async () => {
  const script = `srun sh -c 'touch up; sleep 600' & until [ -e up ]; do sleep 0.1; done; sluice probe --json >probe.json`;
  await user.bash('git init -q && git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m first');
  await batch(script, '-N2', '--nodelist=node[3-4]', '--mem=1G');
  expect(JSON.parse(user.read('probe.json'))).toMatchObject({
    commit: await user.output(['git', 'rev-parse', 'HEAD']),
    notices: [],
    attempts: [
      {
        startedAt: expect.stringMatching(/^20/),
        topology: { spine: 'same' },
        use: { cpus: { requested: 2 }, memoryMb: { requested: 2048 } },
      },
    ],
  });
});

test('looks at the node of an salloc from the login host, and measures its command', async () => {
  const command = ['sh', '-c', 'head -c 80000000 /dev/zero | tail -c 80000000 >/dev/null'];
  const { stderr } = await user.run([
    'salloc',
    '--quiet',
    '-w',
    'node3',
    'sluice',
    'probe',
    '--json',
    '--',
    ...command,
  ]);
  const report = JSON.parse(stderr);
  expect(report.attempts[0].nodes).toMatchObject([{ name: 'node3', machine: 'node3', network: ['spine2', 'leaf3'] }]);
  expect(report.command.use.memoryMb.peak).toBeWithin(75, 300);
  expect(report.command.use.writtenBytes).toBeGreaterThanOrEqual(160_000_000);
});
