import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { Command } from '../support/command.ts';
import { REPOSITORY } from '../support/repository.ts';

const TINY = {
  elements: 100,
  pending: 20,
  finished: 20,
  work: 5,
  settle: 1,
  seconds: 1,
  nodes: 10,
  agents: 2,
  calls: 1,
};

function bench(...args: string[]) {
  return new Command([join(REPOSITORY, 'bin/bun'), 'bench/scale.ts', ...args], { cwd: REPOSITORY, env: process.env })
    .finished;
}

// Whether a goal is met depends on the machine, so only the checks that the work was done count here.
test('the scale benchmark runs and checks its work', async () => {
  const sizes = Object.entries(TINY).map(([name, size]) => `--${name}=${size}`);
  const { stdout, stderr } = await bench('folded', 'crowded', 'growth', 'idle', 'pass', 'wide', ...sizes);
  expect(stderr).toBe('');
  expect(stdout).toContain('| A step across 2 agents |');
}, 300_000);

test('an unknown row is wrong usage', async () => {
  const { status, stderr } = await bench('fast');
  expect([status, stderr.split('\n')[0]]).toEqual([2, 'there is no row named fast']);
}, 60_000);
