// A TPU slice is a node pool of its own, and all its hosts must run the same job.

import type { PodTemplateOverlay } from '../../kube/pod-template.ts';
import { COMPLETION_INDEX } from '../../kube/resources/job.ts';
import type { PodAffinityTerm } from '../../kube/resources/scheduling.ts';
import { LEASE_LABEL } from './lease.ts';
import { USER_CONTAINER } from './user-pod.ts';

const POOL_LABEL = 'cloud.google.com/gke-nodepool';
const INDEX_FIELD = `metadata.annotations['${COMPLETION_INDEX}']`;

function inPoolWith(operator: 'In' | 'NotIn', lease: string): PodAffinityTerm[] {
  const matchExpressions = [
    { key: LEASE_LABEL, operator: 'Exists' as const },
    { key: LEASE_LABEL, operator, values: [lease] },
  ];
  return [{ topologyKey: POOL_LABEL, labelSelector: { matchExpressions } }];
}

/** Keeps a lease's pods in one slice and all others out, so that two jobs never each get half of one. */
export function sliceOverlay(lease: string, hosts: number): PodTemplateOverlay {
  const names = Array.from({ length: hosts }, (_, index) => `${lease}-${index}`);
  // GKE tells libtpu of its peers only in a Job that has a Service. Ours find each other in /etc/hosts.
  const env = [
    { name: 'TPU_WORKER_ID', valueFrom: { fieldRef: { fieldPath: INDEX_FIELD } } },
    { name: 'TPU_WORKER_HOSTNAMES', value: names.join() },
  ];
  return {
    spec: {
      affinity: {
        podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: inPoolWith('In', lease) },
        podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: inPoolWith('NotIn', lease) },
      },
      containers: [{ name: USER_CONTAINER, env }],
    },
  };
}
