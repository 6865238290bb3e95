import { afterAll, beforeAll } from 'bun:test';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { quote } from '../../src/platform/shell/quote.ts';
import type { Outcome } from './command.ts';
import { REPOSITORY } from './repository.ts';
import { Sandbox } from './sandbox.ts';

const START_TIMEOUT_MS = 900_000;
const SCRIPT = join(REPOSITORY, 'test/testbed/hosts.sh');
const FIRST_ADDRESS = 11;
/** Of the user admin, for ssh and for sudo. */
export const PASSWORD = 'secret';

/** Bare servers, and an administrator's laptop on their network. Needs root. */
export class Hosts {
  readonly laptop = new Sandbox();
  private readonly base = mkdtempSync('/var/tmp/sluice-hosts-');
  private readonly folder = join(this.base, 'hosts');
  readonly key = join(this.folder, 'key');
  readonly sshArguments = [
    '-F',
    '/dev/null',
    '-oIdentitiesOnly=yes',
    '-o',
    `UserKnownHostsFile=${this.folder}/known_hosts`,
  ];

  constructor(private readonly names: readonly string[]) {
    chmodSync(this.base, 0o755);
    this.laptop.env.TESTBED_DIR = this.base;
    // On a busy machine, sudo may take longer to ask than Ansible usually waits.
    this.laptop.env.ANSIBLE_TIMEOUT = '180';
  }

  address(name: string): string {
    return `10.77.0.${FIRST_ADDRESS + this.names.indexOf(name)}`;
  }

  up(): Promise<void> {
    return this.script('up', ...this.names);
  }

  stop(name: string): Promise<void> {
    return this.script('stop', name);
  }

  /** Runs a command on the laptop. */
  run(argv: readonly string[], input?: string): Promise<Outcome> {
    return this.laptop.run([SCRIPT, 'run', ...argv], { input });
  }

  /** What a script prints in a login shell of admin's. It must succeed. */
  on(name: string, script: string): Promise<string> {
    return this.ssh(name, `bash -lc ${quote(script)}`);
  }

  asRoot(name: string, script: string): Promise<string> {
    return this.ssh(name, `echo ${PASSWORD} | sudo -S -p '' bash -c ${quote(script)}`);
  }

  /** @param path In one of the folders that all hosts have. */
  share(path: string, text: string): string {
    const file = join(this.folder, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    return path;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.script('down');
    await this.laptop.remove();
    rmSync(this.base, { recursive: true, force: true });
  }

  private ssh(name: string, command: string): Promise<string> {
    const shared = ['ControlMaster=auto', `ControlPath=${this.folder}/${name}.sock`, 'ControlPersist=600'];
    const options = [...this.sshArguments, '-i', this.key, ...shared.flatMap((option) => ['-o', option])];
    return this.laptop.output([SCRIPT, 'run', 'ssh', ...options, `admin@${this.address(name)}`, command]);
  }

  /** With this process's variables, which may say how to reach Debian's mirror. */
  private async script(...args: string[]): Promise<void> {
    const env = { ...process.env, TESTBED_DIR: this.base };
    const { exited } = Bun.spawn([SCRIPT, ...args], { env, stdout: 'ignore', stderr: 'inherit' });
    if ((await exited) !== 0) throw new Error(`hosts.sh ${args[0]} failed in ${this.base}`);
  }
}

export function useHosts(...names: string[]): Hosts {
  const hosts = new Hosts(names);
  beforeAll(() => hosts.up(), START_TIMEOUT_MS);
  afterAll(() => hosts[Symbol.asyncDispose](), START_TIMEOUT_MS);
  return hosts;
}
