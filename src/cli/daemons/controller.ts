import { existsSync, readFileSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { controllerCommand, daemonEnvironment } from '../../clusters/controller-process.ts';
import { type ClusterPaths, clusterEnvironment, clusterPaths, DEFAULT_CLUSTER } from '../../clusters/home.ts';
import { Controller } from '../../controller/controller.ts';
import { Server } from '../../controller/server.ts';
import { Journal } from '../../controller/store/journal.ts';
import { parseClusterFile, resolveCluster } from '../../core/cluster-file.ts';
import { LocalEngine } from '../../engines/local/local-engine.ts';
import { detectMachine } from '../../platform/hardware.ts';
import { currentUser } from '../../platform/identity.ts';
import { tryLock } from '../../platform/lock.ts';
import { log } from '../../platform/log.ts';
import { makePrivateDirectory } from '../../platform/private-directory.ts';
import { listen } from '../../platform/socket.ts';
import type { ClusterConfig } from '../../slurm/cluster.ts';
import { CommandError } from '../../slurm/errors.ts';

/** Time for the last answers to leave before the process ends. */
const FAREWELL_MS = 10;

function readConfig(name: string, { file }: ClusterPaths): ClusterConfig {
  const parsed =
    name === DEFAULT_CLUSTER && !existsSync(file) ? undefined : parseClusterFile(readFileSync(file, 'utf8'), file);
  return { ...resolveCluster(parsed, detectMachine()), name };
}

/** Once its folder is gone, nobody can reach this controller, and nothing that it writes is kept. */
function whenRemoved({ state, controllerLock }: ClusterPaths, action: () => void): void {
  try {
    watch(controllerLock, () => existsSync(controllerLock) || action()).on('error', () => undefined);
  } catch {
    log(`cannot watch ${state}, so its removal would go unnoticed`);
  }
}

/** `sluice-controller CLUSTER`. Ends quietly if the cluster has a controller already. */
export async function main([name]: string[]): Promise<number> {
  if (!name) throw new CommandError('sluice starts this by itself; see `sluice cluster start`', 2);
  const paths = clusterPaths(name);
  if (!tryLock(paths.controllerLock)) return 0;
  process.umask(0o077);
  makePrivateDirectory(paths.sockets);

  const config = readConfig(name, paths);
  const owner = currentUser();
  const journal = new Journal(join(paths.state, 'jobs.db'));
  const engine = new LocalEngine(config, {
    ...paths,
    reviveCommand: controllerCommand(name),
    environment: daemonEnvironment(name),
  });
  const server = new Server(
    new Controller({ config, owner, engine, journal, jobEnvironment: clusterEnvironment(name) }),
  );
  // Only the owner can enter the socket's folder, so whoever connects is the owner.
  const listener = listen(paths.controllerSocket, (connection) =>
    server.accept(connection, { user: owner, admin: true }),
  );
  rmSync(paths.stopMarker, { force: true });
  process.on('SIGTERM', () => void server.shutDown(false));
  whenRemoved(paths, () => void server.shutDown(true));
  log(`serving cluster ${name} as process ${process.pid}`);

  const failure = await Promise.race([server.stopped, journal.failed]);
  listener.stop();
  rmSync(paths.controllerSocket, { force: true });
  await sleep(FAREWELL_MS);
  if (failure) throw failure;
  journal.close();
  return 0;
}
