import { afterAll, beforeAll } from 'bun:test';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Subprocess } from 'bun';
import { killProcessesIn } from './processes.ts';
import { Sandbox, until } from './sandbox.ts';
import { SlurmBed } from './slurm.ts';

const START_TIMEOUT_MS = 300_000;

/** A real sshd on loopback in front of a real Slurm, with an ordinary user whose logins are noisy. Needs root. */
export class LoginNode {
  readonly slurm = new SlurmBed();
  readonly account = `sluice-${crypto.randomUUID().slice(0, 8)}`;
  readonly home = join(this.slurm.folder, 'home');
  /** Its `ssh` knows the hosts `login`, `behind-jump` and `stranger`, whose key it has never seen. */
  readonly laptop = new Sandbox();
  private readonly keys = join(this.slurm.folder, 'ssh');
  private sshd?: Subprocess;

  /** How often anyone has had to prove who they are. */
  get logins(): number {
    return this.log.split('Accepted publickey').length - 1;
  }

  private get log(): string {
    return readFileSync(join(this.keys, 'log'), 'utf8');
  }

  async up(): Promise<void> {
    await this.slurm.up();
    mkdirSync(this.keys);
    for (const key of ['host', 'user'])
      execFileSync('ssh-keygen', ['-qt', 'ed25519', '-N', '', '-f', join(this.keys, key)]);
    this.addUser();
    const listener = Bun.listen({ hostname: '127.0.0.1', port: 0, socket: { data: () => undefined } });
    const { port } = listener;
    listener.stop(true);
    await this.startSshd(port);
    this.configureLaptop(port);
  }

  /** Puts a script in front of one of the site's commands, until `unwrap`. */
  wrap(command: string, text: string): void {
    writeFileSync(join(this.home, 'bin', command), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  }

  unwrap(): void {
    for (const command of readdirSync(join(this.home, 'bin'))) rmSync(join(this.home, 'bin', command));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.laptop[Symbol.asyncDispose]();
    this.sshd?.kill();
    await killProcessesIn(this.home);
    await this.slurm[Symbol.asyncDispose]();
    execFileSync('userdel', ['--force', this.account], { stdio: 'ignore' });
  }

  private addUser(): void {
    execFileSync('useradd', ['-M', '-d', this.home, '-s', '/bin/bash', '-p', '*', this.account]);
    mkdirSync(join(this.home, 'bin'), { recursive: true });
    const profile = [
      'echo 12345',
      `export SLURM_CONF=${this.slurm.slurmConf} PATH=$HOME/bin:$PATH FROM_PROFILE=yes`,
      'export SQUEUE_PARTITION=debug SQUEUE_FORMAT=%i SLURM_TIME_FORMAT=relative',
    ];
    writeFileSync(join(this.home, '.profile'), `${profile.join('\n')}\n`);
    writeFileSync(join(this.home, '.bashrc'), 'printf "Welcome | your quota is\\n99\\n"\n');
    execFileSync('chown', ['-R', `${this.account}:`, this.home]);
  }

  private async startSshd(port: number): Promise<void> {
    const file = (name: string): string => join(this.keys, name);
    const settings = [
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${file('host')}`,
      `AuthorizedKeysFile ${file('user.pub')}`,
      `AllowUsers ${this.account}`,
      `PermitOpen 127.0.0.1:${port}`,
      `Banner ${file('banner')}`,
      'AuthenticationMethods publickey',
      // The folder is beneath /var/tmp, which everyone may write in.
      'StrictModes no',
      'PidFile none',
    ];
    writeFileSync(file('sshd_config'), `${settings.join('\n')}\n`);
    writeFileSync(file('banner'), 'Authorised users only\n');
    writeFileSync(file('log'), '');
    mkdirSync('/run/sshd', { recursive: true });
    this.sshd = Bun.spawn(['/usr/sbin/sshd', '-D', '-f', file('sshd_config'), '-E', file('log')], { cwd: this.keys });
    await until(
      () => this.log.includes('Server listening'),
      () => `sshd, which says: ${this.log}`,
    );
  }

  /** ssh finds its configuration through passwd rather than HOME, so the laptop's names the file. */
  private configureLaptop(port: number): void {
    const { laptop } = this;
    const known = laptop.write('../ssh/known_hosts', `login ${readFileSync(join(this.keys, 'host.pub'), 'utf8')}`);
    const config = laptop.write(
      '../ssh/config',
      `Host stranger
  HostKeyAlias stranger
Host behind-jump
  ProxyJump login
Host *
  HostName 127.0.0.1
  Port ${port}
  User ${this.account}
  HostKeyAlias login
  IdentityFile ${join(this.keys, 'user')}
  IdentitiesOnly yes
  UserKnownHostsFile ${known}
  GlobalKnownHostsFile /dev/null
`,
    );
    const ssh = laptop.write('../ssh/bin/ssh', `#!/bin/sh\nexec /usr/bin/ssh -F ${config} "$@"\n`);
    laptop.env.PATH = `${dirname(ssh)}:${laptop.env.PATH}`;
  }
}

export function useLoginNode(): LoginNode {
  const node = new LoginNode();
  beforeAll(() => node.up(), START_TIMEOUT_MS);
  afterAll(() => node[Symbol.asyncDispose](), START_TIMEOUT_MS);
  return node;
}
