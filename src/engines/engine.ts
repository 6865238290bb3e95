import type { Demand } from '../core/jobs/queue.ts';
import type { Venue } from '../core/placement/backfill.ts';
import type { NodeConfig, Outage } from '../slurm/cluster.ts';
import type { AllocatedNode, Job } from '../slurm/job.ts';

/** The cluster as the controller knows it at one moment. */
export interface Situation {
  now: number;
  nodes: readonly (NodeConfig & { outage?: Outage })[];
  /** Every job that holds an allocation. Any other allocation that the engine knows of is free again. */
  holders: readonly Job[];
}

/** One pass over the jobs that only lack resources. */
export interface Round extends Situation {
  /** By priority. An array comes up again after each element that is granted. */
  demands: Iterable<Demand>;
  grant(demand: Demand, venue: Venue, nodes: AllocatedNode[]): void;
  /** Says why a job waits, in Slurm's words. One that is passed over waits for `Priority`. */
  defer(demand: Demand, reason: string, expectedStart?: number): void;
}

export interface Prospect {
  venue: Venue;
  start: number;
  nodes: AllocatedNode[];
}

/**
 * Turns requests into allocations of agents. The controller passes the whole situation each time, so an engine
 * finds its allocations again after a restart in the same way as it finds them in any round.
 */
export interface Engine {
  /** What users should know about how it runs jobs. */
  readonly notices: readonly string[];
  schedule(round: Round): void;
  /** Where and when a job would start if it were next in line. */
  forecast(situation: Situation, demand: Demand): Prospect | undefined;
  /** Makes sure that a node's agent runs; it then dials the controller. Throws if it could not be started. */
  summonAgent(machine: string): void;
  /** Answers once no agent is left. */
  stopAgents(): Promise<void>;
}
