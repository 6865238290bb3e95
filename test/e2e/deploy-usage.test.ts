import { expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

test.each([
  [['--cluster=rack', '--type=slurm'], 2, '--inventory'],
  [['--cluster=rack', '--file', 'plain.yaml'], 1, 'name its hosts with --inventory'],
  [['--cluster=rack', '--type=local', '-i', 'hosts'], 2, '--inventory needs a cluster of --type slurm'],
  [['--cluster=rack', '-K'], 2, '--ask-become-pass needs a cluster of --type slurm'],
  [['--cluster=rack', '-i', 'hosts', '--cpus=4'], 2, '--cpus does not apply'],
  [['-i', 'hosts'], 2, 'give the cluster a name'],
  [['--cluster=rack', '-i', 'hosts'], 1, 'hosts: there is no such inventory'],
  [['--cluster=rack', '-i', 'hosts', '--file', 'strict.yaml'], 1, 'key "strict" does not apply to a deployed Slurm'],
])('cluster create %j is refused before Ansible is looked for', async (args, status, cause) => {
  sandbox.write('plain.yaml', 'type: slurm\n');
  sandbox.write('strict.yaml', 'type: slurm\nstrict: true\n');
  const outcome = await sandbox.run(['sluice', 'cluster', 'create', ...args]);
  expect(outcome).toMatchObject({ status, stderr: expect.stringContaining(cause) });
});

test.each([
  ['create --cluster=hpc --type=slurm --project=lab-project -K', '--ask-become-pass needs --inventory'],
  ['create --cluster=hpc --type=slurm --project=lab-project --spot', '--spot does not apply'],
  ['create --cluster=hpc --type=slurm --project=lab-project --zone=us-central1', 'is not a zone'],
  ['create --cluster=hpc --login-nodes=1', '--login-nodes needs a cluster of --type slurm'],
  ['delete hpc --type=local', '--type takes gke or slurm'],
  ['delete absent --type=slurm', 'absent'],
])('cluster %s is refused before Google is asked', async (args, cause) => {
  const { status, stderr } = await sandbox.run(['sluice', 'cluster', ...args.split(' ')]);
  expect([status === 0, stderr]).toEqual([false, expect.stringContaining(cause)]);
});

test.each(['create --inventory=hosts', 'attach --type=slurm --host=login --poll-interval=0'])(
  'cluster %s does not take the name of VMs on Compute Engine',
  async (args) => {
    sandbox.write(`${sandbox.home}/state/clusters/vms/compute/place`, 'lab-project us-central1-a\n');
    const outcome = await sandbox.run(['sluice', 'cluster', ...args.split(' '), '--cluster=vms']);
    expect(outcome).toMatchObject({ status: 1, stderr: expect.stringContaining('vms is in us-central1-a') });
  },
);
