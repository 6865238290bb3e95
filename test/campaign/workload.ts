// The jobs of a campaign. Each run of one leaves a mark, and a process behind that sluice must end.

import type { Random } from '../support/random.ts';

const ARRAY_SIZE = 10;

/** Each stands for as large a share of the submissions as it has places here. */
const KINDS = [
  ...Array.from({ length: 7 }, () => 'plain' as const),
  'array',
  'array',
  'step',
  'twoNodes',
  'dependent',
  'cancelled',
  'foreground',
  'killedSbatch',
  'killedSrun',
] as const;

export interface Order {
  /** The job's name. */
  key: string;
  kind: (typeof KINDS)[number];
  elements: number;
  code: number;
  seconds: number;
  /** For a command that is killed, how far into its usual time. */
  killAt: number;
}

export function planOrders(random: Random, jobs: number, longestSeconds: number): Order[] {
  const orders: Order[] = [];
  for (let left = jobs; left > 0; ) {
    const kind = random.among(KINDS);
    const elements = kind === 'array' ? Math.min(left, ARRAY_SIZE) : 1;
    const seconds = (random.below(11) * longestSeconds) / 10;
    const killAt = 0.5 + random.below(100) / 100;
    orders.push({ key: `k${orders.length}`, kind, elements, code: random.among([0, 0, 1, 7, 99]), seconds, killAt });
    left -= elements;
  }
  return orders;
}

/** Each element of an array has a code of its own. */
export function codeOf({ code }: Order, task: number): number {
  return code + task;
}

export function isForeground({ kind }: Order): boolean {
  return kind === 'foreground' || kind === 'killedSrun';
}

/**
 * @param locksGpu The job locks a file named after its GPU, for as long as any of its processes lives.
 */
export function commandFor(order: Order, marks: string, locksGpu: boolean, earlierJob?: string): string[] {
  const { key, kind, elements, code, seconds } = order;
  const work = `sh -c 'sleep ${seconds.toFixed(2)}; exit $((${code} + \${SLURM_ARRAY_TASK_ID:-0}))'`;
  const script = [
    `echo ${key} \${SLURM_ARRAY_TASK_ID:-0} \${SLURM_RESTART_COUNT:-0} >>runs`,
    ...(locksGpu
      ? [`exec 9>"gpu-$SLURMD_NODENAME-$CUDA_VISIBLE_DEVICES"; flock -n 9 || echo ${key} >>overbooked`]
      : []),
    'sleep 86400 </dev/null >/dev/null 2>&1 &',
    kind === 'step' || kind === 'twoNodes' ? `srun ${work}` : `exec ${work}`,
  ].join('\n');
  const options = ['--job-name', key, '--chdir', marks, '--output', '/dev/null', ...(locksGpu ? ['--gres=gpu:1'] : [])];
  if (isForeground(order)) return ['srun', '--quiet', ...options, 'sh', '-c', script];
  if (kind === 'array') options.push(`--array=0-${elements - 1}`);
  if (kind === 'twoNodes') options.push('--nodes=2');
  if (kind === 'dependent' && earlierJob) options.push(`--dependency=afterany:${earlierJob}`);
  return ['sbatch', '--parsable', ...options, '--wrap', script];
}
