import { expect, test } from 'bun:test';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { REPOSITORY } from '../support/repository.ts';
import { Sandbox, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const SUM_OF_SQUARES = 'The sum of the squares is 333833500';

function example(name: string) {
  return join(REPOSITORY, 'examples', name);
}

test('steps.sh runs its three steps on the default cluster', async () => {
  const output = await sandbox.output(['sluice', 'run', example('steps.sh')]);
  expect(output).toEndWith(SUM_OF_SQUARES);
  const job = /^Job (\d+) /.exec(output)?.[1] ?? '';
  expect(await sandbox.output(['sacct', '-nP', '-j', job, '-o', 'JobName'])).toEndWith('prepare\nsquare\ntotal');
});

test.each([1, 12])('steps.sh has a task for each CPU of a node with %d', async (cpus) => {
  await using sized = new Sandbox();
  await sized.createCluster(`name: sized\ntype: local\nnodes: [{ names: one, cpus: ${cpus}, memory: 1G }]`);
  const output = await sized.output(['sluice', 'run', example('steps.sh')]);
  expect(output.match(/squared/g)).toHaveLength(cpus);
  expect(output).toEndWith(SUM_OF_SQUARES);
});

test('array.sh writes a file for each element', async () => {
  const job = await sandbox.submit('--wait', example('array.sh'));
  for (let index = 1; index <= 10; index++) {
    expect(sandbox.read(`array-${job}_${index}.out`)).toBe(`${index} squared is ${index ** 2}\n`);
  }
});

test('pipeline.sh runs its jobs in order', async () => {
  expect(await sandbox.output([example('pipeline.sh')])).toEndWith('57 of the numbers up to 300 have a 7');
  expect(readdirSync(sandbox.work).filter((name) => name.startsWith('pipeline'))).toEqual(['pipeline-report.out']);
});

test('multi-node.sh spreads over the nodes of cluster.yaml', async () => {
  await sandbox.output(['sluice', 'cluster', 'create', '--file', example('cluster.yaml')]);
  const output = await sandbox.output(['sluice', 'run', '--cluster', 'demo', example('multi-node.sh')]);
  const expected = [1, 1, 2, 2, 3, 3].map((node, rank) => `rank ${rank} of 6 on node${node} follows node1`);
  expect(output.split('\n').sort()).toEqual(expected);
});

test('every script in examples/ is run by a test, here or among the beds', () => {
  const beds = readdirSync(join(REPOSITORY, 'test/beds')).filter((name) => name.endsWith('.test.ts'));
  const files = [import.meta.path, ...beds.map((name) => join(REPOSITORY, 'test/beds', name))];
  const tests = files.map((file) => readFileSync(file, 'utf8')).join('');
  const scripts = readdirSync(example('.'), { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.sh'),
  );
  expect(scripts).not.toBeEmpty();
  expect(scripts.filter((name) => !tests.includes(basename(name)))).toEqual([]);
});
