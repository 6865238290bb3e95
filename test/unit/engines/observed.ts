// States that were seen on Kubernetes 1.34 with Kueue 0.15.8, cut down to the fields that sluice reads.

function pending(cause: string) {
  const message = `couldn't assign flavors to pod set main: ${cause}`;
  return [{ type: 'QuotaReserved', status: 'False', reason: 'Pending', message }];
}

export const PREEMPTION =
  'Preempted to accommodate a workload (UID: ca23fa47, JobUID: 62481741) due to prioritization in the ClusterQueue';

const admitted = [
  { type: 'QuotaReserved', status: 'True', reason: 'QuotaReserved', message: 'Quota reserved in ClusterQueue shared' },
  { type: 'Admitted', status: 'True', reason: 'Admitted', message: 'The workload is admitted' },
];

export const WORKLOADS = {
  admitted,
  waiting: pending('insufficient unused quota for cpu in flavor plain, 1 more needed'),
  preempting: pending(
    'insufficient unused quota for cpu in flavor plain, 2 more needed. Pending the preemption of 1 workload(s)',
  ),
  tooLarge: pending(
    'insufficient quota for cpu in flavor plain, previously considered podsets requests (0) + current podset request (3) > maximum capacity (2)',
  ),
  uncovered: pending('resource nvidia.com/gpu unavailable in ClusterQueue'),
  preempted: [
    ...admitted,
    { type: 'Evicted', status: 'True', reason: 'Preempted', message: PREEMPTION },
    { type: 'Preempted', status: 'True', reason: 'InClusterQueue', message: PREEMPTION },
  ],
};

const usage = [
  {
    name: 'plain',
    resources: [
      { name: 'cpu', total: '2' },
      { name: 'memory', total: '256Mi' },
    ],
  },
];
const counts = { admittedWorkloads: 1, pendingWorkloads: 3 };
const quota = [
  { name: 'cpu', nominalQuota: '2' },
  { name: 'memory', nominalQuota: '8Gi' },
];

export const LOCAL_QUEUES = {
  v1beta1: { metadata: { name: 'team' }, status: { ...counts, flavorUsage: usage } },
  v1beta2: { metadata: { name: 'team' }, status: { ...counts, flavorsUsage: usage } },
};

export const CLUSTER_QUEUE = {
  metadata: { name: 'shared' },
  spec: { resourceGroups: [{ flavors: [{ name: 'plain', resources: quota }] }] },
  status: { ...counts, flavorsUsage: usage },
};

export const NO_ROOM = '0/3 nodes are available: 1 Insufficient cpu.';
export const NO_REGISTRY =
  'failed to pull and unpack image "registry.invalid/none:1": failed to do request: no such host';

export function podOn(nodeName: string, status = {}, metadata = {}) {
  return { metadata, spec: { nodeName }, status };
}

export function podWith(state) {
  const phase = state.terminated ? 'Failed' : 'Pending';
  return podOn('n1', { phase, containerStatuses: [{ image: 'image:1', state }] });
}

export const UNSCHEDULABLE_POD = {
  metadata: {},
  spec: {},
  status: { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: NO_ROOM }] },
};
