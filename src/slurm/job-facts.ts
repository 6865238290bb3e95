import { compressHostlist } from './hostlist.ts';
import type { Job, Totals } from './job.ts';
import { sumBy } from './sum.ts';

/** How long it has run, less the time for which it was suspended. */
export function elapsedSeconds(job: Job, now: number): number {
  if (job.startTime === undefined || job.state === 'PENDING') return 0;
  const until = (job.state === 'SUSPENDED' ? job.suspendTime : job.endTime) ?? now;
  return Math.max(0, until - job.startTime - (job.suspendedSeconds ?? 0));
}

/** When it ended, or else when its time limit will end it, if that is known. */
export function expectedEnd(job: Job): number | undefined {
  if (job.endTime !== undefined) return job.endTime;
  const start = job.startTime ?? job.expectedStart;
  if (start === undefined || job.timeLimit === undefined) return undefined;
  return start + job.timeLimit * 60 + (job.suspendedSeconds ?? 0);
}

/** What it was given, or until then what it asks for. */
export function jobTotals({ nodes, requested }: Job): Totals {
  if (nodes.length === 0) return requested;
  return {
    nodes: nodes.length,
    tasks: sumBy(nodes, (node) => node.tasks),
    cpus: sumBy(nodes, (node) => node.cpus),
    memory: sumBy(nodes, (node) => node.memory),
    gpus: sumBy(nodes, (node) => node.gpus.length),
  };
}

/** Empty until it starts. */
export function nodeList(job: Job): string {
  return compressHostlist(job.nodes.map((node) => node.name));
}
