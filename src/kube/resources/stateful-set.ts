import { type KubeObject, type LabelSelector, namespaced } from '../resource.ts';
import type { PodTemplate } from './pod.ts';
import type { PersistentVolumeClaim } from './storage.ts';

export interface StatefulSet extends KubeObject {
  spec: {
    serviceName?: string;
    replicas?: number;
    selector: LabelSelector;
    template: PodTemplate;
    volumeClaimTemplates?: PersistentVolumeClaim[];
    podManagementPolicy?: 'OrderedReady' | 'Parallel';
    updateStrategy?: { type: 'RollingUpdate' | 'OnDelete' };
  };
  status?: {
    observedGeneration?: number;
    replicas?: number;
    readyReplicas?: number;
    updatedReplicas?: number;
    currentRevision?: string;
    updateRevision?: string;
  };
}

export const STATEFUL_SETS = namespaced<StatefulSet>('apps/v1', 'StatefulSet', 'statefulsets');
