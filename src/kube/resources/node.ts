import type { Quantities } from '../quantity.ts';
import { type Condition, clusterWide, type KubeObject } from '../resource.ts';
import type { Taint } from './scheduling.ts';

export interface Node extends KubeObject {
  spec?: { providerID?: string; unschedulable?: boolean; taints?: Taint[] };
  status?: {
    capacity?: Quantities;
    allocatable?: Quantities;
    conditions?: Condition[];
    addresses?: { type: string; address: string }[];
    nodeInfo?: { architecture: string; operatingSystem: string; kernelVersion: string; kubeletVersion: string };
  };
}

export const NODES = clusterWide<Node>('v1', 'Node', 'nodes');
