/** Installs the package as its users do. This needs git and the npm registry. */
import { beforeAll, expect, test } from 'bun:test';
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { REPOSITORY } from '../support/repository.ts';
import { Sandbox, useSandbox } from '../support/sandbox.ts';

const INSTALL_TIMEOUT_MS = 300_000;
const NOBODY = '65534';
const isRoot = process.getuid?.() === 0;

const shelf = useSandbox();
const sources = { tarball: '', 'git URL': `git+file://${shelf.path('clone')}` };

function inRepository(program: string, ...args: string[]) {
  return execFileSync(program, args, { cwd: REPOSITORY, encoding: 'utf8' }).trim();
}

/** How this machine reaches its registry, for an npm that has another home. */
function npmEnvironment() {
  const settings = ['registry', 'cafile', 'proxy', 'https-proxy']
    .map((name) => [`npm_config_${name}`, inRepository('npm', 'config', 'get', name)])
    .filter(([, value]) => value !== 'null');
  const node = inRepository('node', '--print', 'process.execPath');
  return { ...Object.fromEntries(settings), PATH: `${dirname(node)}:/usr/bin:/bin` };
}

/** Commits the working tree, so that changes are tested before they are committed here. */
async function cloneWorkingTree(folder: string) {
  const files = inRepository('git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((name) => name && existsSync(join(REPOSITORY, name)))) {
    cpSync(join(REPOSITORY, file), shelf.path(join(folder, file)));
  }
  const commit = 'git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test';
  await shelf.output(['sh', '-c', commit], { cwd: folder });
}

/** Gives the sandbox to an unprivileged user, and returns the words that run a command as that user. */
async function dropPrivileges(sandbox: Sandbox) {
  if (!isRoot) return [];
  await sandbox.output(['chown', '-R', `${NOBODY}:${NOBODY}`, sandbox.root]);
  return ['setpriv', '--reuid', NOBODY, '--regid', NOBODY, '--clear-groups'];
}

async function install(sandbox: Sandbox, become: string[], prefix: string, ...args: string[]) {
  sandbox.write('../home/.gitconfig', '[safe]\ndirectory = *\n');
  const command = ['npm', 'install', '--global', '--no-audit', '--no-fund', '--prefix', prefix, ...args];
  await sandbox.output([...become, ...command], { env: npmEnvironment() });
  expect(readdirSync(join(prefix, 'bin'))).toEqual(['sluice']);
}

async function expectJobToRun(sandbox: Sandbox, become: string[], prefix: string) {
  sandbox.env.PATH = `${join(prefix, 'bin')}:/usr/bin:/bin`;
  const example = join(prefix, 'lib/node_modules/sluice/examples/steps.sh');
  try {
    expect(await sandbox.output([...become, 'sluice', 'run', example])).toEndWith('is 333833500');
  } finally {
    await sandbox.run([...become, 'sluice', 'cluster', 'delete', '--cluster', 'local', '--force']);
  }
}

beforeAll(async () => {
  chmodSync(shelf.root, 0o755);
  await cloneWorkingTree('clone');
  sources.tarball = shelf.path(await shelf.output(['npm', 'pack', '--silent', './clone'], { env: npmEnvironment() }));
});

test.each([
  ['tarball', 'this user', ''],
  ['tarball', 'an ordinary user', '--ignore-scripts'],
  ['git URL', 'an ordinary user', ''],
  ['git URL', 'this user', '--ignore-scripts'],
] as const)(
  'installed from the %s by %s, it runs a job %s',
  async (source, user, flag) => {
    await using sandbox = new Sandbox();
    const become = user === 'this user' ? [] : await dropPrivileges(sandbox);
    const prefix = sandbox.path('a prefix');
    await install(sandbox, become, prefix, sources[source], ...(flag ? [flag] : []));
    await expectJobToRun(sandbox, become, prefix);
  },
  INSTALL_TIMEOUT_MS,
);

test(
  'an installation that its user cannot write to runs a job',
  async () => {
    const prefix = shelf.path('read-only');
    await install(shelf, [], prefix, sources.tarball);
    await shelf.output(['chmod', '-R', 'a-w', prefix]);
    try {
      await using sandbox = new Sandbox();
      await expectJobToRun(sandbox, await dropPrivileges(sandbox), prefix);
    } finally {
      await shelf.output(['chmod', '-R', 'u+w', prefix]);
    }
  },
  INSTALL_TIMEOUT_MS,
);

/** The lines of shell before the README's first heading of a section. */
function firstScreenCommands(): string[] {
  const [screen = ''] = readFileSync(join(REPOSITORY, 'README.md'), 'utf8').split(/^## /m);
  return Array.from(screen.matchAll(/^```sh\n(.*?)^```/gms), ([, block = '']) => block);
}

test(
  "the commands of the README's first screen work in a fresh clone, for an ordinary user",
  async () => {
    await using sandbox = new Sandbox();
    await sandbox.output(['git', 'clone', '--quiet', shelf.path('clone'), '.']);
    // CI runs the whole of `npm test` by itself, so here it finds one file of each kind.
    const kept = ['unit/start-up.test.ts', 'e2e/seff.test.ts'];
    for (const file of readdirSync(sandbox.path('test'), { recursive: true, encoding: 'utf8' })) {
      if (file.endsWith('.test.ts') && !kept.includes(file)) rmSync(sandbox.path(join('test', file)));
    }
    const become = await dropPrivileges(sandbox);
    const prefix = join(sandbox.root, 'home/.local');
    const npm = npmEnvironment();
    const env = {
      ...npm,
      PATH: `${join(prefix, 'bin')}:${npm.PATH}`,
      npm_config_prefix: prefix,
      npm_config_audit: 'false',
    };
    let shown = '';
    try {
      for (const block of firstScreenCommands()) {
        shown += await sandbox.output([...become, 'bash', '-ec', `exec 2>&1\n${block}`], { env });
      }
    } finally {
      await sandbox.run([...become, 'bin/sluice', 'cluster', 'delete', '--cluster', 'local', '--force'], { env });
    }
    expect(shown).toContain('is 333833500');
    expect(shown).toMatch(/^ *[1-9]\d* pass$/m);
    await expectJobToRun(sandbox, become, prefix);
  },
  2 * INSTALL_TIMEOUT_MS,
);
