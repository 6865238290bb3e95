import type { Socket, SocketHandler } from 'bun';

interface Receiver {
  data(chunk: Uint8Array): void;
  closed(): void;
}

/** A stream socket that queues what the kernel will not take yet. */
export class Connection {
  private receiver?: Receiver;
  private readonly early: Uint8Array[] = [];
  private readonly unsent: Uint8Array[] = [];
  private state: 'open' | 'closing' | 'closed' = 'open';

  constructor(private readonly socket: Socket<Connection>) {}

  start(receiver: Receiver): void {
    this.receiver = receiver;
    for (const chunk of this.early.splice(0)) receiver.data(chunk);
    if (this.state === 'closed') receiver.closed();
  }

  send(data: Uint8Array): void {
    if (this.state === 'open' && this.unsent.push(data) === 1) this.flush();
  }

  close(): void {
    if (this.state !== 'open') return;
    this.state = 'closing';
    this.flush();
  }

  private flush(): void {
    for (let data = this.unsent[0]; data; data = this.unsent[0]) {
      const written = Math.max(0, this.socket.write(data));
      if (written < data.length) {
        this.unsent[0] = data.subarray(written);
        return;
      }
      this.unsent.shift();
    }
    if (this.state === 'closing') this.socket.end();
  }

  private receive(chunk: Uint8Array): void {
    if (this.receiver) this.receiver.data(chunk);
    else this.early.push(chunk);
  }

  private ended(): void {
    this.state = 'closed';
    this.unsent.length = 0;
    this.receiver?.closed();
  }

  static handler(opened: (connection: Connection) => void): SocketHandler<Connection> {
    return {
      open(socket): void {
        socket.data = new Connection(socket);
        opened(socket.data);
      },
      data: (socket, chunk) => socket.data.receive(chunk),
      drain: (socket) => socket.data.flush(),
      close: (socket) => socket.data.ended(),
      error: (socket) => socket.terminate(),
    };
  }
}

/** @param address The path of a Unix socket. */
export function connect(address: string): Promise<Connection> {
  return new Promise((resolve, reject) => {
    Bun.connect<Connection>({ unix: address, socket: Connection.handler(resolve) }).catch(reject);
  });
}

export interface Listener {
  stop(): void;
}

/** Replaces a stale socket file, so the caller must hold the lock that makes it the only listener. */
export function listen(address: string, accept: (connection: Connection) => void): Listener {
  const { chmodSync, rmSync } = process.getBuiltinModule('node:fs');
  rmSync(address, { force: true });
  const server = Bun.listen<Connection>({ unix: address, socket: Connection.handler(accept) });
  chmodSync(address, 0o600);
  return { stop: () => server.stop() };
}
