import type { Subprocess } from 'bun';
import { until } from './until.ts';

export interface Outcome {
  /** As a shell reports it: 128 plus the signal's number, if a signal ended the command. */
  status: number;
  stdout: string;
  stderr: string;
}

export interface Launch {
  cwd: string;
  env: Record<string, string | undefined>;
  /** Runs the command on a terminal of its own. All that the terminal shows counts as `stdout`. */
  terminal?: boolean;
}

/** A command that has been started, and what it has printed so far. */
export class Command {
  /** Settles once the command has ended and its output is closed. */
  readonly finished: Promise<Outcome>;
  private readonly child: Subprocess;
  private readonly received = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };

  constructor(argv: readonly string[], { cwd, env, terminal }: Launch) {
    if (terminal) {
      const closed = Promise.withResolvers<void>();
      this.child = Bun.spawn([...argv], {
        cwd,
        env,
        terminal: { data: (_, chunk) => this.received.stdout.push(chunk.slice()), exit: () => closed.resolve() },
      });
      this.finished = this.outcome([closed.promise]);
    } else {
      // Detached, so that it cannot reach the terminal that the tests were started from.
      const child = Bun.spawn([...argv], { cwd, env, detached: true, stdio: ['pipe', 'pipe', 'pipe'] });
      this.child = child;
      this.finished = this.outcome([this.collect(child.stdout, 'stdout'), this.collect(child.stderr, 'stderr')]);
    }
  }

  get pid(): number {
    return this.child.pid;
  }

  get stdout(): string {
    return Buffer.concat(this.received.stdout).toString();
  }

  get stderr(): string {
    return Buffer.concat(this.received.stderr).toString();
  }

  /** Writes to its standard input, or types on its terminal (`\x03` is Ctrl-C). */
  write(input: string | Uint8Array): void {
    const { terminal, stdin } = this.child;
    if (terminal) terminal.write(input);
    else if (typeof stdin === 'object') ignoreClosedInput(() => stdin.write(input));
  }

  endInput(): void {
    const { terminal, stdin } = this.child;
    if (terminal) terminal.write('\x04');
    else if (typeof stdin === 'object') ignoreClosedInput(() => stdin.end());
  }

  resize(columns: number, rows: number): void {
    this.child.terminal?.resize(columns, rows);
  }

  kill(signal: NodeJS.Signals = 'SIGTERM'): void {
    this.child.kill(signal);
  }

  /** Waits until either output has this in it. */
  async waitForOutput(wanted: string | RegExp): Promise<void> {
    const has = (text: string) => (typeof wanted === 'string' ? text.includes(wanted) : wanted.test(text));
    await until(
      () => has(this.stdout) || has(this.stderr),
      () => `${wanted} in:\n${this.stdout}${this.stderr}`,
    );
  }

  private async collect(stream: ReadableStream<Uint8Array>, name: 'stdout' | 'stderr'): Promise<void> {
    for await (const chunk of stream) this.received[name].push(chunk);
  }

  private async outcome(outputs: Promise<void>[]): Promise<Outcome> {
    const [status] = await Promise.all([this.child.exited, ...outputs]);
    this.child.terminal?.close();
    return { status, stdout: this.stdout, stderr: this.stderr };
  }
}

/** A command is free to end without reading its input. */
function ignoreClosedInput(send: () => unknown): void {
  Promise.try(send).catch(() => undefined);
}
