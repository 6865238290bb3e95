import { NORMAL_QOS } from '../../core/accounts/book.ts';
import { familyOf } from '../../core/jobs/entry.ts';
import type { Venue } from '../../core/placement/backfill.ts';
import type { Share } from '../../core/placement/fit.ts';
import { shapeOf } from '../../core/placement/shape.ts';
import type { KubeClient } from '../../kube/client.ts';
import { KubeError } from '../../kube/errors.ts';
import type { Job as KubeJob } from '../../kube/resources/job.ts';
import { PODS } from '../../kube/resources/pod.ts';
import { currentSecond } from '../../platform/clock.ts';
import { shortHash } from '../../platform/hash.ts';
import type { Job } from '../../slurm/job.ts';
import type { JobSpec } from '../../slurm/request.ts';
import type { KubernetesInventory, Machine, Queue } from './inventory.ts';
import { jobManifest } from './job-manifest.ts';
import { KUEUE_KEYS, type Kueue } from './kueue.ts';
import type { Lease, Plan } from './lease.ts';
import type { Leases } from './leases.ts';
import type { Sizing } from './sizing.ts';
import { type PodRequest, type PodSetting, userPod } from './user-pod.ts';

export interface MakerSetting {
  client: KubeClient;
  pods: PodSetting;
  storageFor(job: Job): PodRequest['storage'];
  leases: Leases;
  kueue(): Kueue | undefined;
}

export interface LeaseOrder {
  job: Job;
  venue: Venue;
  queue: Queue;
  sizing: Sizing;
  /** The machines that we would choose. */
  chosen: readonly Share[];
  /** We, rather than Kueue or an autoscaler, have found room for it. */
  isBooked: boolean;
  inventory: KubernetesInventory;
  /** The machines that are in service. */
  available: ReadonlySet<string>;
}

const keys = new WeakMap<JobSpec, string>();

/** The same for the jobs of one submission whose pods would be the same. */
export function leaseKey(job: Job): string {
  const { resources, partitions, qos, image, storage } = job.spec;
  const key =
    keys.get(job.spec) ?? `${familyOf(job)}-${shortHash(JSON.stringify([resources, partitions, qos, image, storage]))}`;
  keys.set(job.spec, key);
  return key;
}

/** Affinity can only list machines, so a request that needs certain ones among its own gets exactly our choice. */
function allowedMachines(
  { job, queue, sizing, available, inventory }: LeaseOrder,
  chosen: Machine[],
): Machine[] | undefined {
  const { required, excluded, constraint } = shapeOf(job.spec.resources);
  const [rule, ...others] = constraint.alternatives;
  const isParticular =
    required.size > 0 || others.length > 0 || Boolean(rule?.someNodes.length) || job.spec.resources.contiguous;
  if (isParticular && chosen.length > 0) return chosen;
  const isChoosy = excluded.size > 0 || constraint.names.length > 0 || job.spec.resources.gpus?.type !== undefined;
  if (queue.autoscale && !isChoosy) return undefined;
  const allowed = sizing.candidates?.filter((machine) => available.has(machine.name));
  return allowed?.length === inventory.machineCount ? undefined : allowed;
}

/** Turns an order into a Kubernetes Job. */
export class LeaseMaker {
  /** Counts from the clock, so that an agent of an earlier controller's lease is never taken for a new one's. */
  private serial = currentSecond() % 1000;
  private readonly named = new WeakSet<JobSpec>();

  constructor(private readonly setting: MakerSetting) {}

  make(order: LeaseOrder): Lease {
    const { job, venue, sizing, chosen, isBooked } = order;
    const name = this.nameFor(job);
    const plan: Plan = {
      key: leaseKey(job),
      partition: venue.partition.name,
      shares: sizing.shares,
      pod: sizing.pod,
      booked: isBooked ? chosen : [],
      timeLimit: venue.timeLimit,
    };
    return this.setting.leases.create(name, plan, () => this.manifest(name, plan, order));
  }

  private nameFor(job: Job): string {
    const plain = `job${familyOf(job)}`;
    const isFirst = !job.array && job.restarts === 0 && !this.named.has(job.spec);
    this.named.add(job.spec);
    let name = isFirst ? plain : `${plain}-${++this.serial}`;
    while (this.setting.leases.exists(name)) name = `${plain}-${++this.serial}`;
    return name;
  }

  private async manifest(name: string, plan: Plan, order: LeaseOrder): Promise<KubeJob> {
    const { job, queue, sizing, inventory } = order;
    const { pods } = this.setting;
    const { enforce, topologyKey } = pods.config;
    const chosen = order.chosen.flatMap((share) => inventory.machines.get(share.machine) ?? []);
    const kueuePlaces = queue.queue !== undefined && this.setting.kueue()?.placesByTopology(queue.queue) === true;
    const allowed = allowedMachines(order, chosen);
    const preferred = order.isBooked ? chosen : [];
    const manifest = jobManifest(
      { name, job, plan, sizing, queue, allowed, preferred, enforce, topologyKey, kueuePlaces },
      userPod(pods, {
        role: 'job',
        name,
        user: job.user,
        image: job.spec.image,
        holds: { snapshot: job.spec.snapshot, storage: job.spec.storage },
        storage: this.setting.storageFor(job),
      }),
    );
    await this.givePriority(manifest, job.spec.qos);
    return manifest;
  }

  /** A QOS names one of Kueue's priority classes, or else one of Kubernetes's, or else neither. */
  private async givePriority({ metadata, spec: { template } }: KubeJob, qos: string | undefined): Promise<void> {
    if (!qos || qos === NORMAL_QOS || qos.startsWith('system-')) return;
    if (this.setting.kueue()?.hasPriorityClass(qos)) {
      metadata.labels = { ...metadata.labels, [KUEUE_KEYS.priorityClass]: qos };
      return;
    }
    // We may not read priority classes, but the API server will say whether a pod could have this one.
    const trial = { metadata: { name: `${metadata.name}-trial` }, spec: { ...template.spec, priorityClassName: qos } };
    try {
      await this.setting.client.create(PODS, trial, { dryRun: true });
    } catch (error) {
      if (!(error instanceof KubeError) || error.isTransient) throw error;
      if (/priorityClass/i.test(error.message)) return;
    }
    template.spec.priorityClassName = qos;
  }
}
