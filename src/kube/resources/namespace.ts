import { clusterWide, type KubeObject } from '../resource.ts';

export interface Namespace extends KubeObject {
  status?: { phase?: 'Active' | 'Terminating' };
}

export const NAMESPACES = clusterWide<Namespace>('v1', 'Namespace', 'namespaces');
