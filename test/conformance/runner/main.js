import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readExceptions, selectCases } from './cases.js';
import { clusterAnswers, waitForIdleCluster } from './cluster.js';
import { readOptions, refuse } from './options.js';
import { interruptCases, runCase } from './run-case.js';

const INTERRUPTED_STATUS = 130;

/** Gives the names of the cases that failed. */
async function runCases(cases, options) {
  const failed = [];
  const run = async (next) => {
    if (!(await runCase(next, options))) failed.push(next.name);
  };
  const exclusive = cases.filter(({ tags }) => tags.includes('exclusive'));
  const slowFirst = cases
    .filter((next) => !exclusive.includes(next))
    .sort((a, b) => b.tags.includes('slow') - a.tags.includes('slow'));
  const work = async () => {
    while (slowFirst.length > 0) await run(slowFirst.shift());
  };
  await Promise.all(Array.from({ length: options.jobs }, work));
  for (const next of exclusive) {
    await waitForIdleCluster();
    await run(next);
  }
  return cases.map(({ name }) => name).filter((name) => failed.includes(name));
}

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    interruptCases();
    process.exit(INTERRUPTED_STATUS);
  });
}

const options = readOptions();
if (!existsSync(options.cases)) refuse(`no such directory: ${options.cases}`);
if (options.except && !existsSync(options.except)) refuse(`no such file: ${options.except}`);
const exceptions = options.except ? readExceptions(options.except) : new Map();
const unknown = [...exceptions.keys()].filter((name) => !existsSync(join(options.cases, `${name}.sh`)));
if (unknown.length > 0) refuse(`${options.except} names no such case: ${unknown.join(' ')}`);
if (options.except && options.record) refuse('--record and --except exclude each other');
const cases = selectCases(options).map((one) => ({ ...one, excuse: exceptions.get(one.name) }));
if (cases.length === 0) refuse('no case selected');

if (options.list) {
  for (const { name, tags } of cases) console.log([name, ...tags].join(' '));
} else {
  if (options.record && !clusterAnswers()) refuse('sinfo failed: there is no cluster to record from');
  const failed = await runCases(cases, options);
  const excused = cases.filter(({ name, excuse }) => excuse && !failed.includes(name)).length;
  if (excused > 0) console.log(`${excused} differ as listed`);
  if (failed.length > 0) console.log(`failed: ${failed.join(' ')}`);
  console.log(`${cases.length - failed.length - excused} passed, ${failed.length} failed`);
  process.exitCode = failed.length > 0 ? 1 : 0;
}
