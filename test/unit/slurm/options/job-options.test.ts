import { expect, test } from 'bun:test';
import fc from 'fast-check';
import { sourceOf } from '../../../../src/slurm/options/job-options.ts';
import { complaintOf, forAll } from '../../../support/property.ts';
import { readOptions, readSpec } from './read.ts';

test('the command line beats the environment, which beats the script', () => {
  const given = fc.option(fc.integer({ min: 1, max: 9999 }), { nil: undefined, freq: 2 });
  forAll(fc.tuple(given, given, given), ([typed, inherited, written]) => {
    const options = readOptions(typed ? `-t ${typed}` : '', {
      environment: inherited ? { SBATCH_TIMELIMIT: String(inherited) } : {},
      script: written ? `#SBATCH -t ${written}` : '',
    });
    expect(options.values.time).toBe(typed ?? inherited ?? written);
  });
});

test('each command reads its own variables, and tells where a value came from', () => {
  const environment = { SBATCH_QOS: 'a', SLURM_QOS: 'b', SALLOC_QOS: 'c', SLURM_NTASKS: '4' };
  const commands = ['sbatch', 'srun', 'salloc', 'sluice'] as const;
  expect(commands.map((command) => readOptions('', { command, environment }).values.qos)).toEqual(['a', 'b', 'c', 'a']);
  const options = readOptions('-N1', { command: 'srun', environment });
  expect([sourceOf(options, 'ntasks'), sourceOf(options, 'nodes')]).toEqual(['environment', 'command-line']);
});

test('a variable switches an option on only with a word for yes', () => {
  const isOn = (value: string) => 'overcommit' in readOptions('', { environment: { SBATCH_OVERCOMMIT: value } }).values;
  expect(['', 'yes', '1', '0', 'no', 'x'].filter(isOn)).toEqual(['', 'yes', '1']);
});

test('a typed memory option displaces an inherited one, and only for the verbs a directive', () => {
  const script = '#SBATCH --mem=1G';
  const perCpu = { per: 'cpu', megabytes: 5 } as const;
  expect(readSpec('--mem-per-cpu=5', { environment: { SBATCH_MEM_PER_NODE: '1' } }).resources.memory).toEqual(perCpu);
  expect(readSpec('--mem-per-cpu=5', { script, command: 'sluice' }).resources.memory).toEqual(perCpu);
  expect(complaintOf(() => readSpec('--mem-per-cpu=5', { script }))?.prefix).toBe('fatal');
});

test('opposites undo each other, and mail types add up', () => {
  expect(readSpec('--no-requeue --requeue').requeue).toBe(true);
  expect(readSpec('--exclusive -s').resources.exclusive).toBeUndefined();
  expect(readSpec('--mail-type=fail', { script: '#SBATCH --mail-type=END,odd' }).mailTypes).toEqual(['END', 'FAIL']);
});

test('options become a job', () => {
  expect(readSpec('-p a,b -D sub -o none -b now+60 --signal=B:USR1@30 --nice --hint=nomultithread')).toMatchObject({
    name: 'job.sh',
    partitions: ['a', 'b'],
    workDirectory: '/here/sub',
    stdout: '/dev/null',
    begin: 1_000_060,
    warning: { signal: 10, seconds: 30, batchOnly: true },
    nice: 100,
    recorded: { hint: 'nomultithread' },
  });
});

test.each([
  ['--time=soon', 255, 'Invalid --time specification'],
  ['--mem=1.5G', 255, 'Invalid --mem specification'],
  ['--tasks-per-node=0', 1, 'Invalid numeric value "0" for --ntasks-per-node.'],
  ['-N 3-2', 255, 'Maximum node count 2 is less than minimum node count 3'],
  ['-N x-2', 255, '"x" is not a valid node count'],
  ['--signal=USR1@70000', 255, 'Invalid --signal specification'],
  ['-m cyc', 255, 'Invalid --distribution specification'],
  ['--gpu-bind=near', 255, 'Invalid --gpu-bind argument: gpu:near'],
  ['--priority=-3', 255, 'Priority must be >= 0'],
  ['-b now+9 --deadline=now+1', 1, 'Incompatible begin and deadline time specification'],
  ['-Q -v', 1, "don't specify both --verbose (-v) and --quiet (-Q)"],
  ['-n 99999999999', 1, '--ntasks=99999999999 is over the limit of 1000000'],
  ['-w n[1-999999999]', 1, 'the host list n[1-999999999] has more than 65536 names'],
])('%s is refused', (args, status, message) => {
  expect(complaintOf(() => readSpec(args))).toMatchObject({ status, message });
});

test('a refusal names the variable that caused it', () => {
  expect(() => readOptions('', { command: 'srun', environment: { PYXIS_CONTAINER_SAVE: 'x' } })).toThrow(
    /^PYXIS_CONTAINER_SAVE: --/,
  );
});
