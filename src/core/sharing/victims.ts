import type { Job } from '../../slurm/job.ts';
import type { Demand } from '../jobs/queue.ts';
import { Backfill, type ClusterLoad } from '../placement/backfill.ts';
import type { Share } from '../placement/fit.ts';

export interface Clearance {
  victims: Job[];
  /** Where the job would then run. */
  shares: readonly Share[];
}

/**
 * The jobs that must go for a demand to fit, none of which could be spared. Nothing if even all would not do.
 * @param candidates Some of the load's holders, those to go first first.
 * @param promised The room of jobs that have preempted others already.
 */
export function chooseVictims(
  { job, venues }: Demand,
  load: ClusterLoad,
  candidates: readonly Job[],
  promised: readonly Share[],
): Clearance | undefined {
  const placeWithout = (gone: readonly Job[]): readonly Share[] | undefined => {
    const backfill = new Backfill({ ...load, holders: new Set(load.holders).difference(new Set(gone)) }, false);
    backfill.occupy(promised, undefined);
    return backfill.startNow(job.spec.resources, venues)?.shares;
  };
  let shares = placeWithout(candidates);
  if (!shares) return undefined;

  let [tooFew, enough] = [-1, candidates.length];
  while (enough - tooFew > 1) {
    const count = Math.floor((tooFew + enough) / 2);
    const found = placeWithout(candidates.slice(0, count));
    if (found) [shares, enough] = [found, count];
    else tooFew = count;
  }
  const machines = new Set(shares.map(({ machine }) => machine));
  let victims = candidates.slice(0, enough).filter(({ nodes }) => nodes.some(({ machine }) => machines.has(machine)));
  for (const spared of victims.toReversed()) {
    const others = victims.filter((victim) => victim !== spared);
    const found = placeWithout(others);
    if (found) [shares, victims] = [found, others];
  }
  return { victims, shares };
}
