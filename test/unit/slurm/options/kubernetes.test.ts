import { expect, test } from 'bun:test';
import { exportEnvironment, namedVariables } from '../../../../src/slurm/options/export.ts';
import { readOptions, readSpec } from './read.ts';

const verb = { command: 'sluice' } as const;

test("the image is --image, or else --container-image in a registry's spelling", () => {
  const script = '#SBATCH --container-image=docker://nvcr.io#nvidia/pytorch:25.01';
  expect(readSpec('--container-image=nvcr.io#nvidia/pytorch').image).toBe('nvcr.io/nvidia/pytorch');
  expect(readSpec('--image python:3', { ...verb, script }).image).toBe('python:3');
});

test('--storage may be repeated', () => {
  expect(readSpec('--storage a,b --storage c --storage a', verb).storage).toEqual(['a', 'b', 'c']);
});

test('to the verbs, a priority that is a name is a QOS', () => {
  expect(readSpec('--priority very-high', verb)).toMatchObject({ qos: 'very-high', priority: undefined });
  expect(readSpec('--priority 7', verb)).toMatchObject({ qos: undefined, priority: 7 });
  expect(() => readSpec('--priority high')).toThrow();
});

test('only a single switch binds the nodes together', () => {
  const asked = ['1', '1@10:00', '12'].map((value) => readSpec(`--switches=${value}`).sameSwitch);
  expect(asked).toEqual([true, true, undefined]);
});

test('TPUs are GPUs of their own type', () => {
  expect(readSpec('--gres=tpu:4').resources.gpus).toMatchObject({ type: 'tpu', perNode: 4 });
  expect(readSpec('--gpus-per-task google.com/tpu:4', verb).resources.gpus).toMatchObject({ type: 'tpu', perTask: 4 });
});

test.each([
  ['', {}],
  ['--export=ALL', {}],
  ['--export=ALL,A,C=3', { A: '1', C: '3', SLURM_EXPORT_ENV: 'ALL,A,C=3' }],
])('"%s" names the variables %j', (args, expected) => {
  const options = readOptions(args);
  const { environment } = exportEnvironment(options, { A: '1', B: '2', SLURM_JWT: 'secret' });
  expect(namedVariables(options, environment)).toEqual(expected);
});
