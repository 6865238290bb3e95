import type { KubeClient } from '../../kube/client.ts';
import { Informer, type InformerOptions } from '../../kube/informer.ts';
import { type Condition, clusterWide, type KubeObject, namespaced } from '../../kube/resource.ts';
import type { Job as KubeJob } from '../../kube/resources/job.ts';

const GROUP = 'kueue.x-k8s.io';
/** In order of preference. */
const VERSIONS = ['v1beta2', 'v1beta1'];

export const KUEUE_KEYS = {
  queue: `${GROUP}/queue-name`,
  priorityClass: `${GROUP}/priority-class`,
  requiredTopology: `${GROUP}/podset-required-topology`,
  jobUid: `${GROUP}/job-uid`,
};

interface Workload extends KubeObject {
  status?: { conditions?: Condition[] };
}

interface LocalQueue extends KubeObject {
  spec?: { clusterQueue?: string };
}

interface ClusterQueue extends KubeObject {
  spec?: { resourceGroups?: { flavors: { name: string }[] }[] };
}

interface ResourceFlavor extends KubeObject {
  spec?: { topologyName?: string };
}

/** Kueue's objects, as far as they concern this namespace. */
export class Kueue {
  private readonly workloads: Informer<Workload>;
  private readonly localQueues: Informer<LocalQueue>;
  private readonly clusterQueues: Informer<ClusterQueue>;
  private readonly flavors: Informer<ResourceFlavor>;
  private readonly priorityClasses: Informer<KubeObject>;

  private constructor(client: KubeClient, apiVersion: string, options: InformerOptions<KubeObject>) {
    this.workloads = new Informer(client, namespaced<Workload>(apiVersion, 'Workload', 'workloads'), options);
    this.localQueues = new Informer(client, namespaced<LocalQueue>(apiVersion, 'LocalQueue', 'localqueues'), options);
    this.clusterQueues = new Informer(
      client,
      clusterWide<ClusterQueue>(apiVersion, 'ClusterQueue', 'clusterqueues'),
      options,
    );
    this.flavors = new Informer(
      client,
      clusterWide<ResourceFlavor>(apiVersion, 'ResourceFlavor', 'resourceflavors'),
      options,
    );
    this.priorityClasses = new Informer(
      client,
      clusterWide(apiVersion, 'WorkloadPriorityClass', 'workloadpriorityclasses'),
      options,
    );
  }

  /** Nothing where Kueue is not installed. */
  static async discover(client: KubeClient, options: InformerOptions<KubeObject>): Promise<Kueue | undefined> {
    const served = await client.groupVersions(GROUP);
    const version = VERSIONS.find((one) => served.includes(one));
    if (!version) return undefined;
    const kueue = new Kueue(client, `${GROUP}/${version}`, options);
    const { workloads, localQueues, clusterQueues, flavors, priorityClasses } = kueue;
    await Promise.all(
      [workloads, localQueues, clusterQueues, flavors, priorityClasses].map((informer) => informer.synced),
    );
    return kueue;
  }

  queueNames(): string[] {
    return this.localQueues.items().map((queue) => queue.metadata.name);
  }

  hasPriorityClass(name: string): boolean {
    return this.priorityClasses.get(name) !== undefined;
  }

  placesByTopology(localQueue: string): boolean {
    const clusterQueue = this.clusterQueues.get(this.localQueues.get(localQueue)?.spec?.clusterQueue ?? '');
    const flavors = clusterQueue?.spec?.resourceGroups?.flatMap((group) => group.flavors) ?? [];
    return flavors.some(({ name }) => this.flavors.get(name)?.spec?.topologyName);
  }

  /** The conditions of a Job's workload. */
  conditionsOf(job: KubeJob): Condition[] {
    const workload = this.workloads
      .items()
      .find(({ metadata }) => metadata.labels?.[KUEUE_KEYS.jobUid] === job.metadata.uid);
    return workload?.status?.conditions ?? [];
  }
}
