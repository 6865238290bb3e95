// What `sluice-pmix` does.
import { LIBPMIX, loadPmix, type PmixHost, type PmixServer } from '../../../platform/pmix/server.ts';
import { Channel, type Wire } from '../../../protocol/channel.ts';
import type { Coordinator, PmixApi, World } from '../../../protocol/mpi.ts';
import { localRanks } from '../service.ts';
import { barrierOf, describeWorld, serverSettings } from './world.ts';

type AgentLink = Channel<Coordinator, PmixApi>;

function load(): PmixServer {
  try {
    return loadPmix();
  } catch (cause) {
    const advice =
      "Install it (Debian's libpmix2), or add its folder to LD_LIBRARY_PATH.\n" +
      'MPICH and its kin need only --mpi=pmi2, and a program that does not use MPI needs no --mpi.';
    throw new Error(`${LIBPMIX} cannot be loaded.\n${advice}`, { cause });
  }
}

function hostFor(world: World, agent: AgentLink): PmixHost {
  return {
    async fence(ranks, local) {
      const data = Buffer.from(local).toString('base64');
      const parts = await agent.call('gather', { ...barrierOf(world, ranks), data });
      return Buffer.concat(parts.map((part) => Buffer.from(part, 'base64')));
    },
    abort: (status) => agent.tell('abort', { status }),
  };
}

/** Resolves when the agent has closed the connection. */
export async function servePmix(wire: Wire): Promise<void> {
  using cleanUp = new DisposableStack();
  const agent: AgentLink = new Channel<Coordinator, PmixApi>(wire, {
    serve: ({ world, directory }) => {
      const server = load();
      const ranks = localRanks(world);
      server.start(hostFor(world, agent), serverSettings(world, directory));
      cleanUp.defer(() => server.stop());
      server.addNamespace(world.name, ranks.length, describeWorld(world, directory));
      return ranks.map((rank) => server.addClient(world.name, rank));
    },
  });
  await agent.closed;
}
