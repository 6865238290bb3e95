// One scheduling pass. Every lease that is neither held by a running job nor claimed here by a waiting one is
// released at its end, which is how cancelled jobs and finished arrays give their pods back.

import type { Demand } from '../../core/jobs/queue.ts';
import { BACKFILL_DEPTH, Backfill, type Venue } from '../../core/placement/backfill.ts';
import { emptyNode, fit, type Share } from '../../core/placement/fit.ts';
import { shapeOf } from '../../core/placement/shape.ts';
import type { Pod } from '../../kube/resources/pod.ts';
import { countIndices } from '../../slurm/array.ts';
import type { AllocatedNode, Job } from '../../slurm/job.ts';
import type { Resources } from '../../slurm/request.ts';
import { type Round, STARTING_REASON } from '../engine.ts';
import { diagnoseLoss, diagnoseStart, type Observation, type Progress, QUOTA_REASON } from './diagnosis.ts';
import type { KubernetesInventory, Queue } from './inventory.ts';
import { agentName, type Lease, leaseNameOf } from './lease.ts';
import { type LeaseMaker, leaseKey } from './lease-maker.ts';
import type { Leases } from './leases.ts';
import type { Sizing } from './sizing.ts';

/** However long the queue, a partition has at most this many Jobs in which nothing runs yet. */
const MAX_WAITING_LEASES = 64;
/** Where others decide on admission, an array asks for this many more at a time, or as many as it has if that is more. */
const FIRST_ARRAY_LEASES = 4;
/** An array's pods go back to the end of Kueue's line after this long, so that others get their turn. */
const MAX_REUSE_SECONDS = 600;
const PATIENCE_SECONDS = { gathering: 60, pulling: 30, refusal: 5 };

export interface PassSetting {
  inventory: KubernetesInventory;
  leases: Leases;
  maker: LeaseMaker;
  reusePods: boolean;
  strict: boolean;
  observe(name: string, podCount: number): Observation;
  sizings(job: Job, queue: Queue): Sizing[];
  /** Until when each key must leave the nodes to others, after it failed to gather its own. */
  resting: Map<string, number>;
}

interface Wait {
  reason: string;
  message?: string;
  expectedStart?: number;
}

interface Option {
  venue: Venue;
  queue: Queue;
  sizings: Sizing[];
}

/** Kueue or an autoscaler, rather than our own count of the nodes, decides when its pods may come. */
function isDelegated(queue: Queue | undefined): boolean {
  return queue?.queue !== undefined || queue?.autoscale === true;
}

export class Pass {
  private readonly backfill: Backfill;
  private readonly held: Map<string, Job>;
  private readonly unclaimed: Set<Lease>;
  private readonly waiting: Lease[];
  private readonly available: Set<string>;

  constructor(
    private readonly setting: PassSetting,
    private readonly round: Round,
  ) {
    const { leases } = setting;
    this.held = new Map(round.holders.map((job) => [leaseNameOf(job), job]));
    this.unclaimed = new Set(leases.all().filter((lease) => lease.phase !== 'released' && !this.held.has(lease.name)));
    this.waiting = [...this.unclaimed].filter((lease) => !lease.used);
    this.available = new Set(round.nodes.filter((node) => !node.outage).map((node) => node.name));
    const holders = round.holders.map((job) => {
      const { cpus = 0, memory = 0 } = leases.get(leaseNameOf(job))?.plan.pod ?? {};
      return { ...job, nodes: job.nodes.map((node) => ({ ...node, cpus, memory })) };
    });
    this.backfill = new Backfill({ ...round, holders }, setting.strict);
    for (const lease of this.waiting) this.backfill.occupy(this.placesOf(lease), lease.plan.timeLimit);
  }

  run(): void {
    for (const [name, job] of this.held) this.watchOver(name, job);
    let deferred = 0;
    for (const demand of this.round.demands) {
      const wait = this.serve(demand);
      if (!wait) continue;
      this.round.defer(demand, wait.reason, wait.expectedStart, wait.message);
      if (++deferred >= BACKFILL_DEPTH) break;
    }
    for (const lease of this.unclaimed) this.setting.leases.release(lease);
  }

  private watchOver(name: string, job: Job): void {
    const lease = this.setting.leases.get(name);
    if (lease) lease.used = true;
    const loss = diagnoseLoss(this.setting.observe(name, job.nodes.length));
    if (!loss) return;
    this.round.interrupt(job, loss);
    // Or Kueue would admit the same Job again, to run nothing.
    if (lease) this.setting.leases.release(lease);
  }

  /** Gives nothing if the job has started or failed. */
  private serve(demand: Demand): Wait | undefined {
    const key = leaseKey(demand.job);
    const own = [...this.unclaimed].filter((lease) => lease.plan.key === key);
    if (own.some((lease) => this.tryToGrant(demand, lease))) return undefined;

    const wanted = this.elementsWanted(demand.job);
    const waits: Wait[] = [];
    for (const lease of own.filter((one) => !one.used).slice(0, wanted)) {
      const progress = this.progressOf(lease);
      if (progress.kind === 'failed') {
        this.round.fail(demand, progress.message);
        return undefined;
      }
      if (progress.kind === 'lost' || !this.venueOf(demand, lease)) continue;
      this.unclaimed.delete(lease);
      waits.push(progress);
    }
    const options = this.optionsFor(demand);
    while (waits.length < wanted) {
      const outcome = this.order(demand.job, options, waits.length);
      waits.push(outcome ?? { reason: STARTING_REASON });
      if (outcome) break;
    }
    return waits[0];
  }

  private elementsWanted({ array }: Job): number {
    if (!array?.folded) return 1;
    const running = [...this.held.values()].filter((job) => job.array?.jobId === array.jobId).length;
    return Math.max(1, Math.min(countIndices(array.folded), (array.throttle ?? Infinity) - running));
  }

  private venueOf({ venues }: Demand, { plan }: Lease): Venue | undefined {
    return venues.find(({ partition }) => partition.name === plan.partition);
  }

  private tryToGrant(demand: Demand, lease: Lease): boolean {
    const { agents } = this.round;
    const venue = this.venueOf(demand, lease);
    if (!venue || !lease.plan.shares.every((_, index) => agents.has(agentName(lease, index)))) return false;
    const seen = this.setting.observe(lease.name, lease.plan.shares.length);
    const machines = seen.pods.flatMap((pod) => pod?.spec.nodeName ?? []);
    if (machines.length < seen.pods.length || diagnoseLoss(seen)) return false;
    if (lease.used && !this.mayReuse(lease, machines, venue)) return false;

    lease.used = true;
    this.unclaimed.delete(lease);
    this.held.set(lease.name, this.round.grant(demand, venue, this.allocate(lease, seen.pods)));
    return true;
  }

  /** Not if that would keep a job that is ahead in line from the nodes. */
  private mayReuse({ plan, since }: Lease, machines: string[], venue: Venue): boolean {
    if (!this.setting.reusePods || !machines.every((machine) => this.available.has(machine))) return false;
    if (isDelegated(this.setting.inventory.queues.get(plan.partition)))
      return this.round.now - since < MAX_REUSE_SECONDS;
    const { cpus, memory, gpus } = plan.pod;
    const inPlace: Resources = {
      requiredNodes: machines,
      maxNodes: machines.length,
      minCpusPerNode: cpus,
      memory: memory > 0 ? { per: 'node', megabytes: memory } : undefined,
      gpus: { perNode: gpus },
    };
    return this.backfill.startNow(inPlace, [venue]) !== undefined;
  }

  private allocate(lease: Lease, pods: readonly (Pod | undefined)[]): AllocatedNode[] {
    const taken = [...this.held.values()].flatMap((job) => job.nodes);
    return lease.plan.shares.map((share, index) => {
      const name = agentName(lease, index);
      const machine = pods[index]?.spec.nodeName ?? '';
      const inUse = new Set(
        taken.flatMap((node) => (node.machine === machine ? node.gpus.map((gpu) => gpu.index) : [])),
      );
      const free = this.setting.inventory.machines.get(machine)?.gpus.filter((gpu) => !inUse.has(gpu.index)) ?? [];
      // A pod sees only its own GPUs, numbered from zero. The index is just our count of the machine's.
      const gpus = Array.from({ length: share.gpus }, (_, own) => ({ index: own, ...free[own], device: String(own) }));
      return { ...share, gpus, name, agent: name, machine, address: this.round.agents.get(name)?.address ?? '' };
    });
  }

  private placesOf({ name, plan }: Lease): Share[] {
    const bound = this.setting.leases.podsOf(name, plan.shares.length).flatMap((pod) => pod?.spec.nodeName ?? []);
    if (bound.length < plan.booked.length) return [...plan.booked];
    return bound.map((machine, index) => ({ ...plan.pod, gpus: plan.booked[index]?.gpus ?? [], tasks: 1, machine }));
  }

  private progressOf(lease: Lease): Progress {
    const { now } = this.round;
    const { refusal, plan } = lease;
    if (refusal?.isFinal) return { kind: 'failed', message: refusal.message };
    if (lease.phase === 'creating' && refusal && now - lease.since > PATIENCE_SECONDS.refusal) return { kind: 'lost' };
    if (lease.phase === 'creating' && !refusal) return { kind: 'waiting', reason: STARTING_REASON };

    const seen = this.setting.observe(lease.name, plan.shares.length);
    const progress = refusal ? this.refused(refusal.message, seen) : diagnoseStart(seen);
    if (progress.kind !== 'gathering' && progress.kind !== 'pulling') {
      lease.troubledSince = undefined;
      return progress;
    }
    lease.troubledSince ??= now;
    const isAwaitingMachines =
      progress.kind === 'gathering' && this.setting.inventory.queues.get(plan.partition)?.autoscale;
    if (now - lease.troubledSince < PATIENCE_SECONDS[progress.kind] * (isAwaitingMachines ? 15 : 1)) return progress;
    if (progress.kind === 'pulling') return { kind: 'failed', message: progress.message };
    this.setting.resting.set(plan.key, now + PATIENCE_SECONDS.gathering / 2);
    return { kind: 'lost' };
  }

  private refused(message: string, { pods }: Observation): Progress {
    return {
      kind: pods.some(Boolean) ? 'gathering' : 'waiting',
      reason: /quota/i.test(message) ? QUOTA_REASON : STARTING_REASON,
      message,
    };
  }

  private optionsFor({ job, venues }: Demand): Option[] {
    return venues.flatMap((venue) => {
      const queue = this.setting.inventory.queues.get(venue.partition.name);
      const sizings = queue ? this.setting.sizings(job, queue) : [];
      return queue && sizings.length > 0 ? [{ venue, queue, sizings }] : [];
    });
  }

  /** Orders one more lease, or says why not. @param ordered How many the job has on their way already. */
  private order(job: Job, options: readonly Option[], ordered: number): Wait | undefined {
    const open = options.filter(
      ({ queue }) => this.waiting.filter(({ plan }) => plan.partition === queue.name).length < MAX_WAITING_LEASES,
    );
    if (open.length === 0) return { reason: options.length > 0 ? 'Priority' : 'PartitionConfig' };
    if ((this.setting.resting.get(leaseKey(job)) ?? 0) > this.round.now) return { reason: 'Resources' };

    for (const option of open.filter(({ queue }) => !isDelegated(queue))) {
      for (const sizing of option.sizings.filter((one) => one.shares.length === 1 || !this.isAnyGathering())) {
        const start = this.backfill.startNow(sizing.uniform, [option.venue]);
        if (start) return this.place(job, option, sizing, start.shares);
      }
    }
    const delegated = open.find(({ queue }) => isDelegated(queue));
    if (delegated) return this.delegate(job, delegated, ordered);
    const [{ sizings, venue }] = open as [Option];
    return this.backfill.queueUp(sizings.at(-1)?.uniform ?? job.spec.resources, [venue]);
  }

  private delegate(job: Job, option: Option, ordered: number): Wait | undefined {
    const running = [...this.held.values()].filter((other) => leaseKey(other) === leaseKey(job)).length;
    const sizing = option.sizings.at(-1);
    if (!sizing || ordered >= Math.max(FIRST_ARRAY_LEASES, running)) return { reason: 'Priority' };
    const idle = sizing.candidates?.filter((machine) => this.available.has(machine.name)).map(emptyNode);
    const chosen = idle && fit(shapeOf(sizing.uniform), idle);
    if (!chosen && !option.queue.autoscale) return this.backfill.queueUp(sizing.uniform, [option.venue]);
    return this.place(job, option, sizing, chosen ?? []);
  }

  private place(job: Job, { venue, queue }: Option, sizing: Sizing, chosen: readonly Share[]): undefined {
    const { inventory, maker } = this.setting;
    const isBooked = !isDelegated(queue);
    this.waiting.push(
      maker.make({ job, venue, queue, sizing, chosen, isBooked, inventory, available: this.available }),
    );
  }

  /**
   * Pods that we cannot see may have taken the room that we counted on. If only one job at a time collects several
   * nodes, two can never each hold half of what they need.
   */
  private isAnyGathering(): boolean {
    return this.waiting.some(({ name, plan, phase }) => {
      const pods = this.setting.leases.podsOf(name, plan.shares.length);
      return phase !== 'released' && plan.booked.length > 1 && !pods.every((pod) => pod?.spec.nodeName);
    });
  }
}
