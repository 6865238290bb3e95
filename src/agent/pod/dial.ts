import { readFileSync } from 'node:fs';
import { connect, parseTcpAddress } from '../../platform/socket.ts';
import type { Wire } from '../../protocol/channel.ts';
import { greet } from '../../protocol/handshake.ts';
import { ACCESS_VARIABLE, type PodAccess } from '../../protocol/pod.ts';

/** For a command: reaches an agent of this machine, or one of the allocation that the command runs in. */
export async function dialAgent(address: string): Promise<Wire> {
  if (!parseTcpAddress(address)) return connect(address);
  const file = process.env[ACCESS_VARIABLE];
  if (!file) throw new Error(`cannot reach the job's agent, since ${ACCESS_VARIABLE} is not set`);
  const { secret } = JSON.parse(readFileSync(file, 'utf8')) as PodAccess;
  return greet(await connect(address), { secret });
}
