import { existsSync } from 'node:fs';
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
const selected = selectCases(options);
const cases = selected.filter(({ name }) => !exceptions.has(name));
if (cases.length === 0) refuse('no case selected');

if (options.list) {
  for (const { name, tags } of cases) console.log([name, ...tags].join(' '));
} else {
  if (options.record && !clusterAnswers()) refuse('sinfo failed: there is no cluster to record from');
  const leftOut = selected.filter(({ name }) => exceptions.has(name));
  for (const { name } of leftOut) console.log(`left out ${name}: ${exceptions.get(name)}`);
  const failed = await runCases(cases, options);
  if (leftOut.length > 0) console.log(`${leftOut.length} left out`);
  if (failed.length > 0) console.log(`failed: ${failed.join(' ')}`);
  console.log(`${cases.length - failed.length} passed, ${failed.length} failed`);
  process.exitCode = failed.length > 0 ? 1 : 0;
}
