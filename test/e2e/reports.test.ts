import { beforeAll, describe, expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const US = '\x1f';
let held: string;
let failed: string;

beforeAll(async () => {
  await sandbox.createCluster('name: test\nnodes:\n  - names: n[1-2]\n    cpus: 2\n    memory: 4G\n');
  held = await sandbox.submit('-H', '-J', 'held', '--array=1-3%2', '--mem=2G', '--wrap=true');
  failed = await sandbox.submit('-J', 'failed', '--wrap=exit 3');
  await sandbox.waitForEnd(failed);
});

describe('the command lines of client tools', () => {
  test('submitit repeats -j', async () => {
    const table = await sandbox.output([
      'sacct',
      '-o',
      'JobID,State,NodeList',
      '--parsable2',
      '-j',
      held,
      '-j',
      failed,
    ]);
    expect(table.split('\n')).toEqual([
      'JobID|State|NodeList',
      `${held}_[1-3%2]|PENDING|None assigned`,
      `${failed}|FAILED|n1`,
      `${failed}.batch|FAILED|n1`,
    ]);
  });

  test('Snakemake asks all clusters by name', async () => {
    const window = ['--starttime', '2020-01-01T00:00', '--endtime', 'now'];
    const options = ['-X', '--parsable2', '--clusters', 'all', '--noheader', '--format=JobIdRaw,State'];
    expect(await sandbox.output(['sacct', ...options, ...window, '--name', 'failed'])).toBe(`${failed}|FAILED`);
  });

  test('Nextflow asks only for states', async () => {
    const listing = await sandbox.output(['squeue', '--noheader', '-o', '%i %t', '-t', 'all', '--only-job-state']);
    expect(listing).toBe(`${failed} F\n${held}_[1-3%2] PD`);
  });

  test('Parsl abbreviates --jobs', async () => {
    const listing = await sandbox.output(['squeue', '--noheader', '--format=%i %t', '--job', `${held}_2,${failed}`]);
    expect(listing).toBe(`${held}_2 PD`);
  });

  test('Open OnDemand separates unpadded fields', async () => {
    const format = `MinMemory:${US},ExcNodes:${US},`;
    const jobs = await sandbox.output(['squeue', '--all', '--noconvert', '-O', format, '-j', held, '-M', 'test']);
    expect(jobs).toBe(`CLUSTER: test\nMIN_MEMORY${US}EXC_NODES${US}\n2048M${US}${US}`);
    expect(await sandbox.output(['sinfo', '-aho %F/%C'])).toBe(' 0/2/0/2/0/4/0/4');
  });
});

test('options win over the environment', async () => {
  const env = { SQUEUE_FORMAT: '%j', SQUEUE_STATES: 'F' };
  expect(await sandbox.output(['squeue', '-h'], { env })).toBe('failed');
  expect(await sandbox.output(['squeue', '-h', '-t', 'PD', '-O', 'State:'], { env })).toBe('PENDING');
});

test('a long option may be abbreviated, whether it is written as singular or plural', async () => {
  const options = ['--noh', '--clus=test', '--acc=nobody', '--part=none', '--partitions=none', '--user=0'];
  expect(await sandbox.run(['squeue', ...options])).toMatchObject({ status: 0, stdout: '', stderr: '' });
});

test('sacct prints the script of a job', async () => {
  expect(await sandbox.output(['sacct', '-B', '-j', held])).toMatch(/^Batch Script for .*\n-{80}\n#!.*true/s);
});

test.each(['squeue', 'sinfo', 'sacct'])('%s --json is JSON', async (command) => {
  expect(JSON.parse(await sandbox.output([command, '--json']))).toMatchObject({ errors: [] });
});

test.each(['squeue', 'sinfo', 'sacct', 'sstat'])('%s describes itself', async (command) => {
  expect(await sandbox.output([command, '--version'])).toStartWith('slurm 24.11');
  expect(await sandbox.output([command, '--help'])).toContain('--noheader');
  expect(await sandbox.output([command, '--helpformat'])).toMatch(/NodeList/i);
});
