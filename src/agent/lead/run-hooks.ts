import type { Report, RunId } from '../../protocol/agent-api.ts';
import type { Exit } from '../../slurm/job.ts';
import type { JobHook } from '../../slurm/upkeep.ts';
import type { Peer } from './peers.ts';

/** Has the cluster's prolog and epilog run on all of a run's nodes at once, and reports where they fail. */
export class RunHooks {
  constructor(
    private readonly run: RunId,
    private readonly peers: ReadonlyMap<string, Peer>,
    private readonly report: (report: Report) => void,
  ) {}

  /** Gives whether it succeeded everywhere. A node that is lost meanwhile ends the run in the usual way. */
  async everywhere(hook: JobHook, exit?: Exit): Promise<boolean> {
    const outcomes = [...this.peers].map(async ([node, peer]) => {
      const { failure } = await peer.call('runHook', { hook, exit }).catch(() => ({ failure: undefined }));
      if (failure) this.report({ kind: 'hookFailed', run: this.run, hook, node, failure });
      return !failure;
    });
    return (await Promise.all(outcomes)).every(Boolean);
  }
}
