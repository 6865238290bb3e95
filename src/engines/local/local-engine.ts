import type { Demand } from '../../core/jobs/queue.ts';
import { BACKFILL_DEPTH, Backfill } from '../../core/placement/backfill.ts';
import type { Share } from '../../core/placement/fit.ts';
import { shapeOf } from '../../core/placement/shape.ts';
import type { ClusterConfig } from '../../slurm/cluster.ts';
import type { AllocatedNode } from '../../slurm/job.ts';
import type { Engine, Prospect, Round, Situation } from '../engine.ts';
import { type AgentHome, AgentProcesses } from './agent-processes.ts';
import { type NodeNaming, nodeNaming } from './node-naming.ts';

/** Runs jobs on this machine, as one node or as several virtual ones. */
export class LocalEngine implements Engine {
  readonly notices: readonly string[];
  private readonly naming: NodeNaming;
  private readonly agents: AgentProcesses;

  constructor(
    private readonly config: ClusterConfig,
    home: AgentHome,
  ) {
    this.naming = nodeNaming(config, home.state);
    this.notices = this.naming.notices;
    this.agents = new AgentProcesses(home, this.naming);
  }

  schedule(round: Round): void {
    const backfill = new Backfill(round, this.config.strict);
    let deferred = 0;
    for (const demand of round.demands) {
      const verdict = backfill.consider(demand.job, demand.venues);
      if (verdict.kind === 'start') {
        round.grant(demand, verdict.venue, this.allocate(verdict.shares));
        continue;
      }
      round.defer(demand, verdict.reason, verdict.expectedStart);
      if (backfill.isExhausted || ++deferred >= BACKFILL_DEPTH) return;
    }
  }

  forecast(situation: Situation, { job, venues }: Demand): Prospect | undefined {
    const earliest = new Backfill(situation, this.config.strict).earliest(shapeOf(job.spec.resources), venues);
    return (
      earliest && {
        venue: earliest.venue,
        start: earliest.booking.start,
        nodes: this.allocate(earliest.booking.shares),
      }
    );
  }

  summonAgent(machine: string): void {
    this.agents.summon(machine);
  }

  stopAgents(): Promise<void> {
    return this.agents.stopAll();
  }

  private allocate(shares: readonly Share[]): AllocatedNode[] {
    return shares.map((share) => ({
      ...share,
      name: this.naming.nameInJobs(share.machine),
      address: this.agents.addressOf(share.machine),
    }));
  }
}
