// Real pipes and terminals. The runtime's own "pipes" are sockets, on which `echo >/dev/stdout` fails, and its
// terminals cannot be told to stop reading.
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { checked, libc } from './libc.ts';
import { errorCode } from './system-error.ts';

const { O_NOCTTY, O_NONBLOCK, O_RDWR } = constants;
const O_ASYNC = 0o20000;
const O_CLOEXEC = 0o2000000;
const F_GETFL = 3;
const F_SETFL = 4;
const F_SETOWN = 8;
const TIOCSWINSZ = 0x5414;
const TERMINAL_CHUNK_BYTES = 4096;

/** Our end of something that a child writes to. Nothing is read ahead, so a slow consumer slows the child. */
export interface Source {
  chunks(): AsyncIterable<Uint8Array>;
  /** Ends `chunks` even if some stray process still holds the other end. */
  abandon(): void;
}

/** Our end of something that a child reads from. */
export class Sink {
  private readonly writer: Bun.FileSink;
  private queue: Promise<unknown> = Promise.resolve();
  private ended = false;

  constructor(private readonly fd: number) {
    this.writer = Bun.file(fd).writer();
  }

  /** Resolves once the kernel has the bytes, or nobody is left to read them. */
  async write(bytes: Uint8Array): Promise<void> {
    if (this.ended) return;
    await this.inTurn(async () => {
      await this.writer.write(bytes);
      await this.writer.flush();
    });
  }

  end(): void {
    if (this.ended) return;
    this.ended = true;
    void this.inTurn(() => this.writer.end()).then(() => closeSync(this.fd));
  }

  private inTurn(action: () => unknown): Promise<unknown> {
    this.queue = this.queue.then(action).catch(() => undefined);
    return this.queue;
  }
}

function addFlags(fd: number, flags: number): void {
  checked(libc.fcntl(fd, F_SETFL, libc.fcntl(fd, F_GETFL, 0) | flags));
}

/** Opens a file for a child, without ever waiting for the other end of a named pipe. */
export function openForChild(path: Buffer, flags: number): number {
  const fd = openSync(path, flags | O_NONBLOCK | O_NOCTTY);
  libc.fcntl(fd, F_SETFL, flags);
  return fd;
}

function openPipe(): { readEnd: number; writeEnd: number } {
  const ends = new Int32Array(2);
  checked(libc.pipe2(ends, O_CLOEXEC));
  const [readEnd = -1, writeEnd = -1] = ends;
  return { readEnd, writeEnd };
}

export function pipeToChild(): { childEnd: number; sink: Sink } {
  const { readEnd, writeEnd } = openPipe();
  addFlags(writeEnd, O_NONBLOCK);
  return { childEnd: readEnd, sink: new Sink(writeEnd) };
}

export function pipeFromChild(): { childEnd: number; source: Source } {
  const { readEnd, writeEnd } = openPipe();
  addFlags(readEnd, O_NONBLOCK);
  const reader = Bun.file(readEnd).stream().getReader();
  async function* chunks(): AsyncIterable<Uint8Array> {
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      closeSync(readEnd);
    }
  }
  return { childEnd: writeEnd, source: { chunks, abandon: () => void reader.cancel() } };
}

/** The event loop cannot watch a terminal's master side, so the kernel announces its data with SIGIO. */
let terminalActivity: PromiseWithResolvers<void> | undefined;

function wakeTerminals(): void {
  terminalActivity?.resolve();
  terminalActivity = undefined;
}

export class Terminal implements Source {
  readonly childEnd: number;
  readonly sink: Sink;
  private readonly master = openSync('/dev/ptmx', O_RDWR | O_NOCTTY);
  private state: 'open' | 'draining' | 'closed' = 'open';

  constructor() {
    if (process.listenerCount('SIGIO') === 0) process.on('SIGIO', wakeTerminals);
    checked(libc.unlockpt(this.master));
    this.childEnd = openSync(String(libc.ptsname(this.master)), O_RDWR | O_NOCTTY);
    checked(libc.fcntl(this.master, F_SETOWN, process.pid));
    addFlags(this.master, O_NONBLOCK | O_ASYNC);
    this.sink = new Sink(this.master);
  }

  resize({ columns, rows }: { columns: number; rows: number }): void {
    if (this.state !== 'closed') libc.ioctl(this.master, TIOCSWINSZ, Uint16Array.of(rows, columns, 0, 0));
  }

  /** Ends only after `abandon`, once what was written has been read. */
  async *chunks(): AsyncIterable<Uint8Array> {
    for (let chunk = this.read(); chunk || this.state === 'open'; chunk = this.read()) {
      if (chunk) yield chunk;
      else await (terminalActivity ??= Promise.withResolvers()).promise;
    }
    this.state = 'closed';
    this.sink.end();
  }

  abandon(): void {
    if (this.state === 'open') this.state = 'draining';
    wakeTerminals();
  }

  private read(): Uint8Array | undefined {
    const buffer = Buffer.allocUnsafe(TERMINAL_CHUNK_BYTES);
    try {
      const length = readSync(this.master, buffer);
      return length > 0 ? buffer.subarray(0, length) : undefined;
    } catch (error) {
      if (errorCode(error) === 'EAGAIN' || errorCode(error) === 'EIO') return undefined;
      throw error;
    }
  }
}
