import { parseQuantity, type Quantity } from '../../kube/quantity.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { QueueQuota } from '../../protocol/quotas.ts';

interface FlavorUsage {
  name: string;
  resources: { name: string; total?: Quantity }[];
}

interface KueueQueue extends KubeObject {
  status?: {
    admittedWorkloads?: number;
    pendingWorkloads?: number;
    flavorsUsage?: FlavorUsage[];
    /** What a LocalQueue calls it in v1beta1. */
    flavorUsage?: FlavorUsage[];
  };
}

export interface LocalQueue extends KueueQueue {
  spec?: { clusterQueue?: string };
}

export interface ClusterQueue extends KueueQueue {
  spec?: { resourceGroups?: { flavors: { name: string; resources: { name: string; nominalQuota: Quantity }[] }[] }[] };
}

/** What a queue of either kind uses of a ClusterQueue's quota. */
export function queueQuota({ metadata, status = {} }: KueueQueue, holder: ClusterQueue | undefined): QueueQuota {
  const usage = status.flavorsUsage ?? status.flavorUsage ?? [];
  const flavors = holder?.spec?.resourceGroups?.flatMap((group) => group.flavors) ?? [];
  return {
    name: metadata.name,
    admitted: status.admittedWorkloads ?? 0,
    pending: status.pendingWorkloads ?? 0,
    flavors: flavors.map((flavor) => {
      const used = usage.find(({ name }) => name === flavor.name)?.resources;
      const resources = flavor.resources.map(({ name, nominalQuota }) => ({
        name,
        used: parseQuantity(used?.find((one) => one.name === name)?.total) ?? 0,
        quota: parseQuantity(nominalQuota) ?? 0,
      }));
      return { name: flavor.name, resources };
    }),
  };
}
