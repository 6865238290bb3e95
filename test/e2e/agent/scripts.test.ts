import { afterAll, beforeAll, describe, expect, setDefaultTimeout, test } from 'bun:test';
import { statSync } from 'node:fs';
import { isAlive } from '../../support/processes.ts';
import { commandFolder } from '../../support/repository.ts';
import { until } from '../../support/sandbox.ts';
import { StandInController } from '../../support/stand-in-controller.ts';

setDefaultTimeout(60_000);
const controller = new StandInController();
const { sandbox } = controller;
beforeAll(() => controller.startAgent());
afterAll(() => controller[Symbol.asyncDispose]());

const bash = (body: string) => `#!/bin/bash\n${body}\n`;

describe('what a script inherits', () => {
  test('its own pid, default signals, and no stray descriptors', async () => {
    const script = bash('echo $((SLURM_TASK_PID == $$)); trap -p; grep SigBlk /proc/self/status; ls /proc/self/fd');
    expect(await controller.output({ script })).toBe('1\nSigBlk:\t0000000000000000\n0\n1\n2\n3\n');
  });

  test('arguments and variables byte for byte, exported functions included', async () => {
    const environment = { ODD: 'a\udcff', 'odd-name': '1', 'BASH_FUNC_greet%%': '() { echo hello; }' };
    const script = bash('printf "%q\\n" "$ODD" "$@"; greet; printenv odd-name');
    const output = await controller.output({ script, payload: { environment, arguments: ['\udcfe', ''] } });
    expect(output).toBe("$'a\\377'\n$'\\376'\n''\nhello\n1\n");
  });

  test('its umask, which also applies to the output file and its new folders', async () => {
    const spec = { stdout: 'new/folder/out' };
    await controller.ending(await controller.launch({ script: bash('umask'), spec, payload: { umask: 0o027 } }));
    expect(sandbox.read('new/folder/out')).toBe('0027\n');
    expect(['new', 'new/folder/out'].map((name) => statSync(sandbox.path(name)).mode & 0o777)).toEqual([0o750, 0o640]);
  });

  test('a login environment when it asked to export nothing', async () => {
    const payload = { environment: {}, loginEnvironment: true };
    const output = await controller.output({ script: bash('echo $USER $HOME; type -p srun ls | wc -l'), payload });
    expect(output).toBe('root /root\n2\n');
  });

  test('no GPU that it was not given', async () => {
    const payload = { environment: { CUDA_VISIBLE_DEVICES: '0' } };
    const script = bash('printenv CUDA_VISIBLE_DEVICES');
    expect(await controller.output({ script, payload, launch: { hideGpus: true } })).toBe('\n');
  });
});

describe('the Slurm names', () => {
  // Stands for a system whose profile sets PATH afresh.
  beforeAll(() => sandbox.write('.profile', 'PATH=/usr/bin:/bin\n'));

  test.each(['/bin/bash -l', '/bin/sh -l', '/bin/sh -el', '/bin/sh'])('are found under #!%s', async (shell) => {
    const script = `#!${shell}\ncommand -v srun; echo "\${0##*/} $1"\n`;
    const output = await controller.output({ script, payload: { arguments: ['one'] } });
    expect(output).toEndWith(`${commandFolder()}/srun\nslurm_script one\n`);
  });

  test('are found after a bash script has set PATH itself, and other names are missed as ever', async () => {
    const output = await controller.output({ script: bash('PATH=/nowhere; sbatch --version\nnothing; echo $?') });
    expect(output).toMatch(/^slurm 24.*\n\S+slurm_script: line 3: nothing: command not found\n127\n$/);
  });

  test("leave no trace under -x, and the user's own BASH_ENV still runs", async () => {
    const traced = await controller.output({ script: '#!/bin/bash -eux\ntrue\n' });
    const environment = { BASH_ENV: sandbox.write('own.sh', 'echo own\n') };
    expect([traced, await controller.output({ script: bash(''), payload: { environment } })]).toEqual([
      '+ true\n',
      'own\n',
    ]);
  });
});

describe('a script that cannot start', () => {
  test('exits with the number of the error', async () => {
    const job = await controller.launch({ script: '#!/no/shell\n' });
    expect((await controller.ending(job)).exit).toEqual({ code: 2, signal: 0 });
    expect(controller.outputOf(job)).toBe(
      'slurmstepd: error: execve(): bad interpreter(/no/shell): No such file or directory\n',
    );
  });

  test('is a launch failure if its output cannot be opened', async () => {
    const job = await controller.launch({ script: bash(''), spec: { stdout: '/dev/null/out' } });
    expect(await controller.ending(job)).toMatchObject({ cause: 'launchFailure', exit: { code: 0, signal: 53 } });
  });

  test('in its directory runs in /tmp', async () => {
    const spec = { workDirectory: '/no/folder', stdout: sandbox.path('elsewhere') };
    await controller.ending(await controller.launch({ script: bash('pwd'), spec }));
    expect(sandbox.read('elsewhere')).toEndWith('No such file or directory: going to /tmp instead\n/tmp\n');
  });
});

describe('the end of a job', () => {
  test("kills what it left behind, however well hidden, and nothing of another job's", async () => {
    const hide = (name: string) =>
      `(setsid env -i /bin/sh -c 'echo $$ >${name}; exec /bin/sleep 300' &); until [ -s ${name} ]; do sleep 0.01; done`;
    const other = await controller.launch({ script: bash(`${hide('spared')}; exec sleep 300`) });
    await until(() => sandbox.exists('spared') && sandbox.read('spared'));
    await controller.output({ script: bash(hide('doomed')) });
    expect(['doomed', 'spared'].map((name) => isAlive(Number(sandbox.read(name))))).toEqual([false, true]);
    await controller.link().call('terminate', { run: { jobId: other.id, restarts: 0 }, cause: 'cancelled' });
  });

  test('comes by KILL if TERM is ignored', async () => {
    const job = await controller.launch({ script: bash('trap "" TERM; touch deaf; sleep 300') });
    await until(() => sandbox.exists('deaf'));
    await controller.link().call('terminate', { run: { jobId: job.id, restarts: 0 }, cause: 'requeued' });
    expect(await controller.ending(job)).toMatchObject({ cause: 'requeued', exit: { signal: 9 } });
    expect(controller.outputOf(job)).toMatch(/^slurmstepd: error: \*{3} JOB \d+ ON n1 .* DUE TO JOB REQUEUE \*{3}\n$/);
  });

  test('comes at a time limit that has been lowered', async () => {
    const job = await controller.launch({ script: bash('sleep 300'), age: 100, job: { timeLimit: 10 } });
    await controller.link().call('update', { job: { ...job, timeLimit: 1 } });
    expect(await controller.ending(job)).toMatchObject({ cause: 'timeout', exit: { signal: 15 } });
    expect(controller.outputOf(job)).toContain('DUE TO TIME LIMIT ***');
  });

  test('is announced by the warning signal', async () => {
    const script = bash('trap "echo warned; exit" USR1; touch ready; sleep 300 & wait');
    const spec = { warning: { signal: 10, seconds: 90, batchOnly: true } };
    const job = await controller.launch({ script, spec, age: 40, job: { timeLimit: 10 } });
    await until(() => sandbox.exists('ready'));
    await controller.link().call('update', { job: { ...job, timeLimit: 2 } });
    expect((await controller.ending(job)).cause).toBeUndefined();
    expect(controller.outputOf(job)).toBe('warned\n');
  });

  test('is still its own after it has been suspended and resumed', async () => {
    const script = bash('echo $$ >paused; until [ -e resumed ]; do sleep 0.01; done');
    const job = await controller.launch({ script, job: { timeLimit: 10 } });
    const pid = Number(await until(() => sandbox.exists('paused') && sandbox.read('paused')));
    await controller.link().call('update', { job: { ...job, state: 'SUSPENDED' } });
    await until(() => /^State:\s+[TD]/m.test(sandbox.read(`/proc/${pid}/status`)));
    sandbox.write('resumed', '');
    await controller.link().call('update', { job });
    expect((await controller.ending(job)).exit).toEqual({ code: 0, signal: 0 });
  });
});

test('even the shortest script has its time and memory accounted', async () => {
  const { usage } = await controller.endedStep(await controller.launch({ script: '#!/bin/sh\n' }), 'batch');
  expect((usage?.userSeconds ?? 0) + (usage?.systemSeconds ?? 0)).toBeGreaterThan(0);
  expect(usage?.rss?.max).toBeWithin(1, 10 * 1024 ** 2);
});
