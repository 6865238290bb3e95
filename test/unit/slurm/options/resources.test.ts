import { expect, test } from 'bun:test';
import { readSpec } from './read.ts';

test.each([
  ['-N 2-4 -n3', { minNodes: 2, maxNodes: 3, tasks: 3 }],
  ['--gres=gpu', { gpus: { perNode: 1, asGres: true } }],
  ['--gres=gpu:a100:2,fpga:1', { gpus: { type: 'a100', perNode: 2, asGres: true }, otherGres: ['fpga:1'] }],
  ['--gres=gpu:1g.5gb', { gpus: { type: '1g.5gb', perNode: 1, asGres: true } }],
  ['--gres=gpu:0', {}],
  ['--gpus-per-node=2 -G4', { gpus: { perJob: 4, perNode: 2, asGres: false } }],
  ['-n2 --tres-per-task=cpu=4,gres/gpu:a100=1', { tasks: 2, cpusPerTask: 4, gpus: { type: 'a100', perTask: 1 } }],
  ['-m plane=2,pack', { distribution: { kind: 'plane', planeSize: 2, pack: true } }],
  ['-m arbitrary -w b,a,b', { distribution: { kind: 'arbitrary' }, requiredNodes: ['b', 'a', 'b'], tasks: 3 }],
  ['--exclusive=user', {}],
])('%s', (args, resources) => {
  expect<object>(readSpec(args).resources).toEqual(resources);
});

test("the verbs take XPK's spellings, and sbatch does not", () => {
  expect(readSpec('--mem-per-task=1G --gpus-per-task nvidia.com/gpu:8', { command: 'sluice' }).resources).toEqual({
    tasks: 1,
    memory: { per: 'task', megabytes: 1024 },
    gpus: { perTask: 8 },
  });
  expect(() => readSpec('--mem-per-task=1G')).toThrow('unrecognized option');
});

test('a host file has comments, lists and repeats', () => {
  const file = '# racks\nn[1-2]\nbig*2 # twice\n';
  expect(readSpec('-w ./hosts', { file }).resources.requiredNodes).toEqual(['n1', 'n2', 'big', 'big']);
  expect(() => readSpec('-F hosts', { file: 'n*999999999' })).toThrow('hosts has more than 65536 names');
});

test('nodes without a task are dropped, with a warning', () => {
  expect(readSpec('-n1 -w n[1-2]')).toMatchObject({
    resources: { minNodes: 1, maxNodes: 1, requiredNodes: ['n1'] },
    warnings: ["warning: can't run 1 processes on 2 nodes, setting nnodes to 1"],
  });
});

test('srun shortens a node list that sbatch refuses', () => {
  expect(readSpec('-N1 -w n[1-2]', { command: 'srun' }).resources.requiredNodes).toEqual(['n1']);
  expect(() => readSpec('-N1 -w n[1-2]')).toThrow('invalid number of nodes (-N 2-1)');
});

test('srun ignores an inherited --ntasks-per-node that does not fit', () => {
  const environment = { SLURM_NTASKS_PER_NODE: '2', SLURM_JOB_NUM_NODES: '2', SLURM_NTASKS: '4' };
  const outcomes = ['', '-n2', '-n3'].map((args) => readSpec(args, { command: 'srun', environment }));
  expect(outcomes.map(({ resources }) => resources.tasksPerNode)).toEqual([2, undefined, undefined]);
  expect(outcomes.map(({ warnings }) => warnings.length)).toEqual([0, 0, 1]);
});

test.each([
  ['--gres=gpu:a100:x', 'Invalid generic resource (gres) specification'],
  ['--gres=gpu:a100:1,gpu:v100:1', 'only one type of GPU'],
  ['--gpus-per-task=1', '--gpus-per-task used without either --gpus or -n/--ntasks'],
  ['--mem-per-gpu=1G', 'did not request any GPU'],
  ['-G1 -N2', '--gpus < -N'],
  ['-G3 --gpus-per-node=2', '--gpus is not multiple of'],
  ['-G4 --gpus-per-node=1 -N2', 'required nodes (4)'],
  ['-G3 --gpus-per-task=1 -n2', 'number of requested tasks differ'],
  ['-G1 -c2 --cpus-per-gpu=1', '--cpus-per-gpu is mutually exclusive with --cpus-per-task'],
])('%s is refused', (args, message) => {
  expect(() => readSpec(args)).toThrow(message);
});
