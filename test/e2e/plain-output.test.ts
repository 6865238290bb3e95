import { beforeAll, expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const ESCAPE = '\x1b';
const COLOUR = new RegExp(`${ESCAPE}\\[[\\d;]*m`);

/** Tables, verdicts, progress and errors. */
const TOUR = `
sluice --help; sluice run --array=1-2 echo hello; sluice check job.sh
job=$(sluice batch --parsable --array=1-2 job.sh); sluice job wait $job
sluice job ls; sluice job info $job; sluice job why $job; sluice info; sluice doctor; sluice cluster describe
sluice cluster backup --force jobs.backup; sluice jbo; squeue; sacct; sinfo; sbatch --partiton=x`;

beforeAll(() => sandbox.write('job.sh', '#!/bin/sh\nexit 3\n'));

test('pipes get no control sequence, even where colour is forced', async () => {
  const { stdout, stderr } = await sandbox.bash(TOUR, { env: { FORCE_COLOR: '1' } });
  expect(stdout).toContain('Saved cluster local');
  expect(stdout + stderr).not.toContain(ESCAPE);
  expect(stdout + stderr).not.toContain('\r');
});

test('a dumb terminal gets no control sequence', async () => {
  const { stdout } = await sandbox.bash(TOUR, { terminal: true, env: { TERM: 'dumb' } });
  expect(stdout).toContain('Saved cluster local');
  expect(stdout).not.toContain(ESCAPE);
});

test('with NO_COLOR a terminal gets progress, and no colour', async () => {
  const { stdout } = await sandbox.bash(TOUR, { terminal: true, env: { NO_COLOR: '1' } });
  expect(stdout).toContain(`${ESCAPE}[K`);
  expect(stdout).not.toMatch(COLOUR);
});

test.each(['sluice --help', 'sluice job ls', 'sluice info --json', 'sluice doctor', 'sbatch --help', 'sinfo'])(
  '"%s" ends in silence when its reader has gone',
  async (line) => {
    const closedPipe = 'rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-';
    expect(await sandbox.bash(`${closedPipe}; ${line} >&4`)).toEqual({ status: 141, stdout: '', stderr: '' });
  },
);
