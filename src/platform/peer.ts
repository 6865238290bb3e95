import { libc } from './libc.ts';
import type { Connection } from './socket.ts';

const SOL_SOCKET = 1;
const SO_PEERCRED = 17;

/** Who made a connection to a Unix socket, as the kernel recorded it. */
export function peerUid({ descriptor }: Connection): number | undefined {
  const credentials = new Uint32Array(3);
  const length = new Uint32Array([credentials.byteLength]);
  const [, uid] = libc.getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, credentials, length) === 0 ? credentials : [];
  return uid;
}
