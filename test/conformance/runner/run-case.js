import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { ENVIRONMENT } from './cluster.js';
import { SUITE } from './options.js';

const KILL_GRACE_MS = 10_000;
const ERROR_LINES_SHOWN = 15;

const running = new Set();

function signalGroup(child, signal) {
  try {
    process.kill(-child.pid, signal);
  } catch {
    // It has ended already.
  }
}

export function interruptCases() {
  for (const child of running) signalGroup(child, 'SIGTERM');
}

function makeBox() {
  const parent = resolve(process.env.CONFORMANCE_TMP || tmpdir());
  fs.mkdirSync(parent, { recursive: true });
  const root = fs.realpathSync(fs.mkdtempSync(join(parent, 'conformance-')));
  const box = { root, work: join(root, 'work'), stdout: join(root, 'stdout'), stderr: join(root, 'stderr') };
  fs.mkdirSync(box.work);
  return box;
}

function startScript(script, box) {
  const outputs = [box.stdout, box.stderr].map((file) => fs.openSync(file, 'a'));
  const tag = `c${basename(box.root).slice(-6).toLowerCase()}`;
  const child = spawn('bash', ['-c', '. "$1"; . "$2"; exit 0', 'case', join(SUITE, 'lib.sh'), script], {
    cwd: box.work,
    detached: true,
    stdio: ['ignore', ...outputs],
    env: { ...ENVIRONMENT, PWD: box.work, LC_ALL: 'C', CASE_DIR: box.work, CASE_TAG: tag },
  });
  for (const fd of outputs) fs.closeSync(fd);
  return child;
}

/** Gives the reason, if the script did not run to its end. */
async function runScript(script, box, seconds) {
  const child = startScript(script, box);
  running.add(child);
  let timedOut = false;
  const warning = setTimeout(() => {
    timedOut = true;
    signalGroup(child, 'SIGTERM');
  }, seconds * 1000);
  const lastResort = setTimeout(() => signalGroup(child, 'SIGKILL'), seconds * 1000 + KILL_GRACE_MS);
  const [code, signal] = await once(child, 'exit');
  clearTimeout(warning);
  clearTimeout(lastResort);
  signalGroup(child, 'SIGKILL');
  running.delete(child);
  if (timedOut) return `timed out after ${seconds} s`;
  return code === 0 ? undefined : `stopped early (${code ?? signal})`;
}

function record(output, recording) {
  if (output.length === 0) return 'printed nothing';
  fs.writeFileSync(recording, output);
  return undefined;
}

function compare(output, recording) {
  if (!fs.existsSync(recording)) return 'no recording';
  return output.equals(fs.readFileSync(recording)) ? undefined : 'output differs';
}

function describeDifference(recording, box) {
  const files = [fs.existsSync(recording) ? recording : devNull, box.stdout];
  const diff = spawnSync('diff', ['-au', '--label', 'expected', '--label', 'actual', ...files], { encoding: 'utf8' });
  const errors = fs.readFileSync(box.stderr, 'utf8').split('\n').filter(Boolean).slice(-ERROR_LINES_SHOWN);
  return (diff.stdout ?? fs.readFileSync(box.stdout, 'utf8')) + errors.map((line) => `stderr: ${line}\n`).join('');
}

/** Runs a case, prints the verdict, and tells whether it was good. With an excuse it must end, with other output. */
export async function runCase({ name, script, recording, tags, excuse }, options) {
  const box = makeBox();
  const began = Date.now();
  const judge = options.record ? record : compare;
  const stop = await runScript(script, box, options.timeout * (tags.includes('slow') ? 2 : 1));
  const difference = stop ?? judge(fs.readFileSync(box.stdout), recording);
  const problem = excuse ? (stop ?? (!difference && `passes, but is listed for ${excuse}`)) : difference;

  const title = `${name} (${((Date.now() - began) / 1000).toFixed(1)} s)`;
  const kept = problem && options.keep ? `kept ${box.root}\n` : '';
  if (problem) console.log(`FAIL ${title}: ${problem}\n${describeDifference(recording, box)}${kept}`);
  else if (excuse) console.log(`listed ${title}: ${excuse}`);
  else console.log(`${options.record ? 'recorded' : 'ok'} ${title}`);
  if (!kept) fs.rmSync(box.root, { recursive: true, force: true, maxRetries: 5 });
  return !problem;
}
