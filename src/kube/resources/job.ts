import { type Condition, type KubeObject, namespaced } from '../resource.ts';
import type { PodTemplate } from './pod.ts';

interface PodFailureRule {
  action: 'FailJob' | 'FailIndex' | 'Ignore' | 'Count';
  onExitCodes?: { containerName?: string; operator: 'In' | 'NotIn'; values: number[] };
  onPodConditions?: { type: string; status?: Condition['status'] }[];
}

export interface Job extends KubeObject {
  spec: {
    template: PodTemplate;
    completionMode?: 'Indexed' | 'NonIndexed';
    completions?: number;
    parallelism?: number;
    suspend?: boolean;
    backoffLimit?: number;
    backoffLimitPerIndex?: number;
    podFailurePolicy?: { rules: PodFailureRule[] };
    podReplacementPolicy?: 'Failed' | 'TerminatingOrFailed';
    activeDeadlineSeconds?: number;
    ttlSecondsAfterFinished?: number;
  };
  status?: {
    conditions?: Condition[];
    active?: number;
    ready?: number;
    terminating?: number;
    succeeded?: number;
    failed?: number;
    startTime?: string;
    completionTime?: string;
  };
}

export const JOBS = namespaced<Job>('batch/v1', 'Job', 'jobs');

/** Both a label and an annotation of each pod of an Indexed Job. */
export const COMPLETION_INDEX = 'batch.kubernetes.io/job-completion-index';
