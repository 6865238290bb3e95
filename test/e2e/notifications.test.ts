import { afterAll, beforeAll, describe, expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import type { Message } from '../../src/controller/notifications/message.ts';
import { type ReceivedMail, SMTP_LOGIN, startMailServer, subjectOf } from '../support/receivers.ts';
import { Sandbox, until, useSandbox } from '../support/sandbox.ts';

const NODES = 'killWait: 1\nnodes:\n  - { names: n1, cpus: 16 }\n';
const HOOK_PATH = '/services/T0PSECRET';

describe('by SMTP and webhook', () => {
  const sandbox = useSandbox();
  const mails: ReceivedMail[] = [];
  const posts: (Message & { text: string; authorization: string | null })[] = [];
  let hookState: 'well' | 'failing' | 'silent' = 'well';
  const hook = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    async fetch(request) {
      if (hookState === 'silent') await new Promise(() => undefined);
      if (hookState === 'failing' || !request.url.endsWith(HOOK_PATH)) return new Response('', { status: 503 });
      posts.push({
        ...((await request.json()) as Message & { text: string }),
        authorization: request.headers.get('Authorization'),
      });
      return new Response('ok');
    },
  });
  let mailServer: Awaited<ReturnType<typeof startMailServer>>;

  beforeAll(async () => {
    mailServer = await startMailServer((mail) => mails.push(mail));
    sandbox.write(join(sandbox.home, 'config/password'), `${SMTP_LOGIN.password}\n`);
    await sandbox.createCluster(`name: test\ntype: local\n${NODES}
notifications:
  from: Cluster <cluster@example.test>
  domain: example.test
  smtp: { host: 127.0.0.1, port: ${mailServer.port}, tls: none, user: ${SMTP_LOGIN.user}, passwordFile: password }
  webhook:
    urlFile: ${sandbox.write('url', `http://127.0.0.1:${hook.port}${HOOK_PATH}\n`)}
    tokenFile: ${sandbox.write('token', 'hook-token')}
`);
  });

  afterAll(() => {
    mailServer[Symbol.dispose]();
    void hook.stop(true);
  });

  const submit = (name: string, types: string, script: string, ...options: string[]): Promise<string> =>
    sandbox.submit('-J', name, `--mail-type=${types}`, ...options, '--wrap', script);

  /** All that has been sent about a job, with ids and times made constant. Messages leave in order. */
  async function subjects(name: string): Promise<string[]> {
    const last = await submit('last', 'END', 'true');
    await until(() => mails.some(({ subject }) => subject.includes(`Job_id=${last} `)), 'the last mail');
    return mails
      .filter(({ subject }) => subject.includes(` Name=${name} `))
      .map(({ subject }) => subject.replace(/(?<=Job_id=|\()\d+/g, 'N').replace(/\d\d:\d\d:\d\d/, 'T'));
  }

  // The expected lines are those that Slurm 22.05 sent for the same jobs.
  const BEGAN = 'Began, Queued time T';
  test.each([
    ['ok', 'ALL', 'true', [BEGAN, 'Ended, Run time T, COMPLETED, ExitCode 0']],
    ['bad', 'ALL', 'exit 3', [BEGAN, 'Failed, Run time T, FAILED, ExitCode 3']],
    ['signalled', 'END,FAIL', 'kill -9 $$', ['Failed, Run time T, FAILED']],
    ['cancelled', 'END,FAIL', 'scancel $SLURM_JOB_ID; sleep 60', ['Ended, Run time T, CANCELLED, ExitCode 0']],
    ['unasked', 'FAIL', 'scancel $SLURM_JOB_ID; sleep 60', []],
    [
      'requeued',
      'BEGIN,REQUEUE',
      '[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }',
      [BEGAN, 'Requeued, Run time T', BEGAN],
    ],
  ])('a job that is %s', async (name, types, script, expected) => {
    await sandbox.waitForEnd(await submit(name, types, script));
    expect(await subjects(name)).toEqual(expected.map((text) => `Slurm Job_id=N Name=${name} ${text}`));
  });

  test.each([
    ['whole', '1-2', 'true', 'Ended, COMPLETED, ExitCode [0-0]'],
    ['mixed', '0-2', 'exit $SLURM_ARRAY_TASK_ID', 'Failed, Mixed, ExitCode [0-2]'],
    ['failed', '1-2', 'exit $SLURM_ARRAY_TASK_ID', 'Failed, FAILED, ExitCode [1-2]'],
    ['stopped', '1-3%1', 'scancel $SLURM_ARRAY_JOB_ID; sleep 60', 'Ended, Mixed, MaxSignal [9]'],
  ])('an array that is %s', async (name, indices, script, ending) => {
    await sandbox.waitForEnd(await submit(name, 'ALL', script, `--array=${indices}`));
    const heading = `Slurm Array Summary Job_id=N_* (N) Name=${name}`;
    expect(await subjects(name)).toEqual([`${heading} Began`, `${heading} ${ending}`]);
  });

  test('each element, with ARRAY_TASKS', async () => {
    await sandbox.waitForEnd(
      await submit('each', 'END,FAIL,ARRAY_TASKS', 'exit $SLURM_ARRAY_TASK_ID', '--array=0-1%1'),
    );
    expect(await subjects('each')).toEqual([
      'Slurm Array Task Job_id=N_0 (N) Name=each Ended, Run time T, COMPLETED, ExitCode 0',
      'Slurm Array Task Job_id=N_1 (N) Name=each Failed, Run time T, FAILED, ExitCode 1',
    ]);
  });

  test('a dependency that can never be met, whenever that becomes known', async () => {
    const failing = await sandbox.submit('--hold', '--wrap', 'false');
    const wait = (...options: string[]) => submit('stuck', 'ALL', 'true', `-dafterok:${failing}`, ...options);
    const before = await wait();
    await sandbox.output(['scontrol', 'release', failing]);
    await sandbox.waitForEnd(failing);
    await wait('--kill-on-invalid-dep=yes');
    await sandbox.output(['scontrol', 'update', `JobId=${before}`, 'Comment=told-once']);
    expect((await subjects('stuck')).map((subject) => subject.replace(/.*stuck /, ''))).toEqual([
      'Invalid dependency',
      'Invalid dependency',
      'Ended, Run time T, CANCELLED, ExitCode 0',
    ]);
  });

  test("a job's name and addresses stay text, and an unknown address holds up no other", async () => {
    await sandbox.waitForEnd(await submit('lost', 'END', 'true', '--mail-user=nobody@example.test'));
    const name = '<!channel>\r\nBcc: spy@example.test';
    const job = await submit(name, 'END', 'true', '--mail-user=ada,bob@other.test,-oQ/tmp');
    const mail = await until(() => mails.find(({ to }) => to.length > 1));
    expect(mail.to).toEqual(['ada@example.test', 'bob@other.test']);
    expect(mail.raw.split('\r\n\r\n')[0]).not.toMatch(/^Bcc/m);
    expect(mails[0]?.to).toEqual([`${userInfo().username}@example.test`]);
    expect(await until(() => posts.find((post) => post.job.id === job))).toMatchObject({
      authorization: 'Bearer hook-token',
      text: expect.stringContaining('Name=&lt;!channel&gt;'),
      event: 'END',
      cluster: 'test',
      job: { name, state: 'COMPLETED', exitCode: 0, nodes: 'n1' },
    });
  });

  test('failing receivers hold up no job, show no credential, and get their messages after a restart', async () => {
    hookState = 'failing';
    sandbox.write(join(sandbox.home, 'config/password'), 'stale password');
    const first = await submit('patient', 'END', 'true');
    const describeCluster = () => sandbox.output(['sluice', 'cluster', 'describe', '--json']);
    await until(async () => /wrong password \(hidden\)[^]*status 503/.test(await describeCluster()), 'both problems');
    hookState = 'silent';
    const second = await submit('patient', 'BEGIN', 'true');
    await sandbox.waitForEnd(second);
    const log = readFileSync(join(sandbox.home, 'state/clusters/test/controller.log'), 'utf8');
    expect(log + (await describeCluster())).not.toMatch(/stale password|T0PSECRET|hook-token/);

    await sandbox.output(['sluice', 'cluster', 'stop']);
    hookState = 'well';
    sandbox.write(join(sandbox.home, 'config/password'), SMTP_LOGIN.password);
    await sandbox.output(['sluice', 'cluster', 'start']);
    expect(await subjects('patient')).toHaveLength(2);
    const posted = () => posts.filter(({ job }) => job.name === 'patient').map(({ job }) => job.id);
    await until(() => posted().length >= 2);
    expect(posted()).toEqual([first, second]);
  });
});

test('sendmail gets the addresses as arguments and the mail as input', async () => {
  await using sandbox = new Sandbox();
  const program = sandbox.write(
    'sendmail',
    `#!/bin/sh\ncd ${sandbox.work}\ncat >mail\necho "$@" >a && mv a arguments\n`,
  );
  await sandbox.createCluster(`name: test\ntype: local\n${NODES}notifications: { sendmail: ${program} }\n`);
  const job = await sandbox.submit(
    '--mail-type=END',
    '--mail-user=ada@example.test,|evil,/tmp/file',
    '--wrap',
    'exit 2',
  );
  await until(() => sandbox.exists('arguments'));
  expect(sandbox.read('arguments')).toBe('-i ada@example.test\n');
  expect(subjectOf(sandbox.read('mail'))).toMatch(
    new RegExp(`^Slurm Job_id=${job} Name=wrap Ended, .*FAILED, ExitCode 2$`),
  );
});

test('a cluster says that it has no notifications, and refuses a password in its file without repeating it', async () => {
  await using sandbox = new Sandbox();
  expect((await sandbox.run(['sbatch', '--mail-type=END', '--wrap', 'true'])).stderr).toContain(
    '--mail-type sends nothing',
  );
  for (const [keys, complaint] of [
    ['smtp: { host: localhost, user: a, password: hunter2 }', 'use "passwordFile"'],
    ['webhook: { url: "http://a:hunter2@localhost/" }', 'belongs in "urlFile"'],
    ['webhook: { url: hunter2 }', 'starts with https://'],
    ['smtp: { host: localhost }', 'needs "from"'],
  ] as const) {
    const file = sandbox.write('bad.yaml', `type: local\nnotifications:\n  ${keys}\n`);
    const { stderr } = await sandbox.run(['sluice', 'cluster', 'create', '--cluster', 'bad', '--file', file]);
    expect(stderr).toContain(complaint);
    expect(stderr).not.toContain('hunter2');
  }
});
