import { servePmix } from '../../agent/mpi/pmix/serve.ts';
import { INHERITED_SOCKET } from '../../platform/processes/spawn.ts';
import { adoptSocket } from '../../platform/socket.ts';
import { CommandError } from '../../slurm/errors.ts';

export async function main([mode]: string[]): Promise<number> {
  if (mode !== 'serve') throw new CommandError('this program is started by an agent, not by hand', 2);
  await servePmix(await adoptSocket(INHERITED_SOCKET));
  return 0;
}
