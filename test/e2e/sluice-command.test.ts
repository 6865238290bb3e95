import { describe, expect, test } from 'bun:test';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { commandFolder } from '../support/repository.ts';
import { Sandbox, useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

describe('the command line', () => {
  test('--version', async () => {
    expect(await sandbox.output(['sluice', '--version'])).toMatch(/^sluice \d+\.\d+\.\d+$/);
  });

  test.each([
    ['', 'Usage: sluice COMMAND'],
    ['job constructor', 'unknown command "constructor": expected one of ls, info'],
    ['job info', '"sluice job info" needs JOB'],
    ['info extra', 'did not expect "extra"'],
    ['run', 'needs'],
    ['run --time soon true', '--time'],
    ['cluster create dev --memory lots', '--memory: expected a size'],
    ['cluster create ../dev', 'is not a cluster name'],
    ['cluster describe --yaml --json', 'either --yaml or --json'],
    ['config set shell-imgae x', 'did you mean "shell-image"?'],
  ])('"sluice %s" is wrong usage', async (words, message) => {
    const { status, stdout, stderr } = await sandbox.bash(`sluice ${words}`);
    expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
    expect(stderr).toContain(message);
  });

  test('common options may come before the command', async () => {
    const { status, stderr } = await sandbox.bash('sluice --project p --cluster locl job --zone z ls');
    expect({ status, stderr }).toEqual({
      status: 1,
      stderr: 'sluice: error: unknown cluster "locl": did you mean "local"?\n',
    });
  });
});

describe('config', () => {
  test('values stay text, and an empty one removes its key', async () => {
    await using user = new Sandbox();
    for (const value of ['a: "b" #c\n- d', 'null', '007', ' padded ']) {
      await user.output(['sluice', 'config', 'set', 'project', value]);
      expect(await user.output(['sluice', 'config', 'get', 'project'])).toBe(value);
    }
    const removal = await user.output(['sluice', 'config', 'set', '--json', 'project', '']);
    expect(JSON.parse(removal)).toEqual({ key: 'project', value: null });
    expect((await user.run(['sluice', 'config', 'get', 'project'])).status).toBe(1);
    expect(statSync(join(user.home, 'config')).mode & 0o777).toBe(0o700);
  });

  test('simultaneous changes all last, as do comments', async () => {
    await using user = new Sandbox();
    const file = user.write(join(user.home, 'config/config.yaml'), '# mine\nzone: old\n');
    const wanted = { project: 'p', zone: 'z', 'batch-image': 'ubuntu:22.04', 'shell-image': 'busybox' };
    await Promise.all(Object.entries(wanted).map((entry) => user.output(['sluice', 'config', 'set', ...entry])));
    expect(JSON.parse(await user.output(['sluice', 'config', 'list', '--json']))).toMatchObject(wanted);
    expect(readFileSync(file, 'utf8')).toStartWith('# mine\n');
  });
});

describe('env and shell', () => {
  const bare = { env: { PATH: '/usr/bin:/bin' } };
  const sluice = join(commandFolder(), 'sluice');

  test('env puts the Slurm names first, once, whatever the paths hold', async () => {
    const odd = `${sandbox.root}/it's $(touch made) here`;
    const script = 'eval "$("$0" env)"; eval "$(sluice env)"; echo "$PATH"; echo "$SLUICE_CLUSTER"';
    const output = await sandbox.output(['sh', '-c', script, sluice], { env: { PATH: `${odd}:/usr/bin:/bin` } });
    expect(output).toBe(`${commandFolder()}:${odd}:/usr/bin:/bin\nlocal`);
    expect(sandbox.exists('made')).toBe(false);
  });

  test('env speaks fish', async () => {
    const output = await sandbox.output([sluice, 'env', '--shell', 'fish'], { env: { PATH: "/it's\\here" } });
    expect(output).toContain(`set -gx PATH '${commandFolder()}:/it\\'s\\\\here';`);
  });

  test('shell runs a command with the Slurm names, and passes on its status', async () => {
    const outcome = await sandbox.run([sluice, 'shell', '--', 'sh', '-c', 'command -v sbatch; exit 7'], bare);
    expect(outcome).toMatchObject({ status: 7, stdout: `${commandFolder()}/sbatch\n` });
    expect((await sandbox.run(['sluice', 'shell', '--', 'no-such-program'])).status).toBe(127);
  });

  test('an interactive shell follows the settings, and outlives Ctrl-C', async () => {
    await using user = new Sandbox();
    await user.output(['sluice', 'config', 'set', 'shell-interactive-command', 'bash --norc']);
    await user.output(['sluice', 'config', 'set', 'shell-working-directory', user.root]);
    const shell = user.spawn(['sluice', 'shell'], { terminal: true, env: { SHELL: '/bin/false' } });
    shell.write('sh -c \'echo "in $PWD."; exec sleep 100\'\n');
    await shell.waitForOutput(`in ${user.root}.`);
    shell.write('\x03');
    await shell.waitForOutput('^C');
    shell.write('exit 3\n');
    expect((await shell.finished).status).toBe(3);
  });
});
