/** This needs python3, with its venv module. */
import { expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

test('a job uses the venv that the job it depends on made', async () => {
  await sandbox.createCluster('name: dev\nnodes: [{ names: "node[1-2]" }]');
  sandbox.write(
    'setup.sh',
    `#!/bin/bash -e
#SBATCH -p compute -w node1
python3 -m venv --without-pip venv
echo 'ANSWER = 42' > "$(venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/installed.py"
`,
  );
  sandbox.write(
    'use.sh',
    `#!/bin/bash -e
#SBATCH -p compute -w node2
source venv/bin/activate
srun python -c 'import installed, sys; print(sys.prefix, installed.ANSWER)'
`,
  );
  const setup = await sandbox.submit('setup.sh');
  const output = await sandbox.output(['sluice', 'run', `--dependency=afterok:${setup}`, 'use.sh']);
  expect(output).toBe(`${sandbox.path('venv')} 42`);
});
