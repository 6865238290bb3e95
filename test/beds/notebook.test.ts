import { afterEach, beforeAll, expect, setDefaultTimeout, test } from 'bun:test';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { executeCell, INSTALL_TIMEOUT_MS, jupyterEnvironment, linkOf, statusWith } from '../support/jupyter.ts';
import { until, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
setDefaultTimeout(240_000);
let environment: string;

beforeAll(async () => {
  environment = jupyterEnvironment();
  await sandbox.createCluster(`name: test
type: local
killWait: 10
nodes:
  - { names: "n[1-2]", cpus: 4, memory: 8G }
modules:
  - { name: anaconda3/5.3.1, prepend: { PATH: ${environment}/bin } }
`);
}, INSTALL_TIMEOUT_MS);

afterEach(() => sandbox.output(['sluice', 'notebook', 'stop', '--all']));

test('a notebook runs cells for whoever has its token, outlives its link, and stops', async () => {
  // People do this on their laptops, and share their home with the cluster.
  const careless = "c.ServerApp.token = ''\nc.IdentityProvider.token = ''\n";
  for (const app of ['server', 'lab']) sandbox.write(`../home/.jupyter/jupyter_${app}_config.py`, careless);
  const first = sandbox.spawn(['sluice', 'notebook', '--venv', environment, '-c2', '--time=30', '--output=nb.log']);
  const link = await linkOf(first);
  const token = link.searchParams.get('token') ?? '';
  expect(link.href).toMatch(/^http:\/\/localhost:\d+\/lab\?token=[0-9a-f]{48}$/);
  expect(await (await fetch(link)).text()).toContain('<title>JupyterLab</title>');
  const cell = 'import os; print(6 * 7, os.environ["SLURM_CPUS_PER_TASK"], "JUPYTER_TOKEN" in os.environ)';
  expect(await executeCell(link, cell)).toBe('42 2 False\n');
  expect([await statusWith(link), await statusWith(link, 'wrong'), await statusWith(link, token)]).toEqual([
    403, 403, 200,
  ]);

  await fetch(new URL(`/logged-as-missing/${token}`, link));
  const [notebook] = JSON.parse(await sandbox.output(['sluice', 'notebook', 'ls', '--json']));
  expect(notebook).toMatchObject({ name: 'notebook', state: 'RUNNING', nodes: 'n1' });
  const listings = `cat /proc/[0-9]*/cmdline; scontrol show job; sacct -P -o all; sacct --env-vars -j ${notebook.id}
    sluice job info ${notebook.id}; sluice job info --json ${notebook.id}; sluice notebook ls`;
  expect((await sandbox.bash(listings)).stdout).not.toContain(token);

  first.kill('SIGINT');
  expect(await first.finished).toMatchObject({ status: 0, stderr: expect.stringContaining('the notebook goes on') });
  const second = sandbox.spawn(['sluice', 'notebook', 'open']);
  expect((await linkOf(second)).href).toBe(link.href);
  // Its terminals inherit what it ignores.
  const ignored =
    'import os, re; mask = int(re.search(r"SigIgn:\\s*(\\w+)", open(f"/proc/{os.getppid()}/status").read())[1], 16)';
  expect(await executeCell(link, `${ignored}; print(mask & 2)`)).toBe('0\n');

  expect(await sandbox.output(['sluice', 'notebook', 'stop'])).toBe(`Stopped notebook ${notebook.id}`);
  expect((await second.finished).status).toBe(0);
  expect(sandbox.read('nb.log')).toContain('/logged-as-missing/...');
  expect(sandbox.read('nb.log')).not.toContain(token);
  expect(
    readdirSync(join(sandbox.root, 'tmp')).filter((name) => existsSync(join(sandbox.root, 'tmp', name, 'log'))),
  ).toEqual([]);
});

test("a notebook's link still works after a requeue has moved it", async () => {
  const link = await linkOf(sandbox.spawn(['sluice', 'notebook', '--venv', environment]));
  const [{ id }] = JSON.parse(await sandbox.output(['sluice', 'notebook', 'ls', '--json']));
  await sandbox.bash(`scontrol update nodename=n1 state=drain reason=test && scontrol requeue ${id}`);
  await sandbox.waitForState(id, 'RUNNING');
  await sandbox.output(['scontrol', 'update', 'nodename=n1', 'state=resume']);
  await until(() => statusWith(link).catch(() => false), 'the new server', { patienceMs: 180_000 });
  expect(await executeCell(link, 'import os; print(os.environ["SLURMD_NODENAME"])')).toBe('n2\n');
});

test('a hand-written script runs, and "notebook open" finds its server', async () => {
  sandbox.write(
    'jupyter.sh',
    `#!/bin/bash
#SBATCH --partition debug
#SBATCH --nodes 1
#SBATCH --ntasks-per-node 1
#SBATCH --mem-per-cpu 2G
#SBATCH --time 1-0:00:00
#SBATCH --job-name jupyter-notebook
#SBATCH --output jupyter-notebook-%J.log

XDG_RUNTIME_DIR=""
port=$(shuf -i8000-9999 -n1)
node=$(hostname -s)
echo "ssh -N -L \${port}:\${node}:\${port} $(whoami)@cluster"

module load anaconda3/5.3.1
jupyter-lab --no-browser --allow-root --port=\${port} --ip=\${node}
`,
  );
  const env = { HOME: sandbox.path('another-home') };
  sandbox.write('another-home/.profile', '');
  const job = await sandbox.output(['sbatch', '--parsable', 'jupyter.sh'], { env });
  const link = await linkOf(sandbox.spawn(['sluice', 'notebook', 'open', 'jupyter-notebook']));
  expect(await executeCell(link, 'import os; print(os.environ["SLURM_MEM_PER_CPU"])')).toBe('2048\n');
  expect(await statusWith(link)).toBe(403);
  expect(sandbox.read(`jupyter-notebook-${job}.log`)).toContain('ssh -N -L');
  expect(await sandbox.output(['sluice', 'notebook', 'stop', job])).toBe(`Stopped notebook ${job}`);
});

test.each([
  ['a module', ['--module', 'anaconda3']],
  ["the user's own command", ['--wrap', 'module load anaconda3; exec jupyter lab --no-browser --allow-root']],
])('Jupyter comes from %s', async (_, options) => {
  const env = { HOME: sandbox.path('another-home') };
  const link = await linkOf(sandbox.spawn(['sluice', 'notebook', ...options], { env }));
  expect([await statusWith(link), await statusWith(link, link.searchParams.get('token') ?? '')]).toEqual([403, 200]);
});
