import { checkOwnDirectory } from '../platform/private-directory.ts';
import { type Connection, connect } from '../platform/socket.ts';
import { type Caller, Channel, Disconnected } from '../protocol/channel.ts';
import type { ControllerApi, JobAction } from '../protocol/controller-api.ts';
import { CommandError } from '../slurm/errors.ts';
import { clusterPaths, currentCluster } from './home.ts';

const REPEATABLE_ACTIONS: readonly JobAction['kind'][] = ['cancel', 'hold', 'release', 'top'];
/** A call that loses this many controllers in a row, each within moments, is probably what ends them. */
const MAX_QUICK_LOSSES = 20;
const QUICK_LOSS_MS = 2000;

/** Whether a call that may have taken effect can be sent again. A submission is protected by its token. */
function isRepeatable(method: string, params: unknown): boolean {
  if (method === 'act') return REPEATABLE_ACTIONS.includes((params as { action: JobAction }).action.kind);
  return !['changeNodes', 'saveAccounts', 'shutdown'].includes(method);
}

function connectIfRunning(name: string): Promise<Connection | undefined> {
  const { sockets, controllerSocket } = clusterPaths(name);
  checkOwnDirectory(sockets);
  return connect(controllerSocket).catch(() => undefined);
}

/** @param again This command has lost a controller, which must stay down if it was stopped on purpose. */
async function open(name: string, again: boolean): Promise<Channel<ControllerApi>> {
  const running = await connectIfRunning(name);
  if (running) return new Channel(running);
  const { awaitRestart, startAndConnect } = await import('./controller-process.ts');
  if (again) await awaitRestart(name);
  return new Channel(await startAndConnect(name, () => connectIfRunning(name)));
}

/** A cluster's controller, which is started if it does not run, and again if it ends during a call. */
export class ControllerClient implements Caller<ControllerApi> {
  private channel?: Promise<Channel<ControllerApi>>;
  private closed = false;

  constructor(readonly name: string = currentCluster()) {}

  readonly call: Caller<ControllerApi>['call'] = async (method, ...rest) => {
    for (let losses = 0; losses < MAX_QUICK_LOSSES; ) {
      const channel = await this.connected();
      const began = performance.now();
      try {
        return await channel.call(method, ...rest);
      } catch (error) {
        if (!(error instanceof Disconnected) || this.closed) throw error;
        if (!isRepeatable(method, rest[0])) break;
        losses = performance.now() - began < QUICK_LOSS_MS ? losses + 1 : 0;
      }
    }
    throw new CommandError(`the controller of cluster ${this.name} ended before it answered`);
  };

  close(): void {
    this.closed = true;
    void this.channel?.then(
      (channel) => channel.close(),
      () => undefined,
    );
  }

  private async connected(): Promise<Channel<ControllerApi>> {
    const known = this.channel;
    const channel = await known?.catch(() => undefined);
    if (channel?.isOpen) return channel;
    if (this.channel === known) this.channel = undefined;
    this.channel ??= open(this.name, channel !== undefined);
    return this.channel;
  }
}

/** Answers once the controller is gone. To cancel jobs, it is started first if need be. */
export async function stopController(name: string, { cancelJobs }: { cancelJobs: boolean }): Promise<void> {
  const { awaitControllerExit, isControllerRunning, markStopped } = await import('./controller-process.ts');
  if (!cancelJobs && !isControllerRunning(name)) return markStopped(name);
  const client = new ControllerClient(name);
  await client.call('describe');
  markStopped(name);
  await client.call('shutdown', { cancelJobs });
  client.close();
  await awaitControllerExit(name);
}
