import { libc } from './libc.ts';
import type { Connection } from './socket.ts';

const IPPROTO_TCP = 6;
const TCP_USER_TIMEOUT = 18;

/**
 * Closes a connection whose other host has acknowledged nothing for this long. Keep-alive alone does not: with data
 * under way, the kernel retries for a quarter of an hour. Not for a peer that may rightly stop reading.
 */
export function closeWhenSilent({ descriptor }: Connection, milliseconds: number): void {
  const value = Uint32Array.of(milliseconds);
  libc.setsockopt(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, value, value.byteLength);
}
