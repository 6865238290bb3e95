// The step that every job passes between its options and its cluster.

import { isRemote } from '../clusters/kubernetes/dial.ts';
import type { JobOptions } from '../slurm/options/job-options.ts';
import { unusable } from '../slurm/options/option.ts';
import { WITHOUT_CONTAINERS } from '../slurm/options/table/containers.ts';
import type { BatchPayload, JobSpec } from '../slurm/request.ts';
import { warnerFor } from './job-request.ts';

export interface JobRequest {
  spec: JobSpec;
  payload?: BatchPayload;
}

/** A script that asks for a container needs one. The verbs' own flags only say how to run on Kubernetes. */
function withoutContainer(options: JobOptions, { image, storage, ...spec }: JobSpec): JobSpec {
  const asked = options.settings['container-image'];
  if (asked) throw unusable(asked.place, `--container-image is refused: ${WITHOUT_CONTAINERS}`);
  if (image) warnerFor(options)('--image is ignored: a local cluster runs no containers');
  if (storage) warnerFor(options)("--storage is ignored: a local cluster's jobs see all of this machine's files");
  return spec;
}

/** Gives the job as the cluster is to get it, having uploaded what it needs there. */
export async function handOver<Request extends JobRequest>(
  cluster: string,
  options: JobOptions,
  request: Request,
): Promise<Request> {
  if (!isRemote(cluster)) return { ...request, spec: withoutContainer(options, request.spec) };
  const { toKubernetes } = await import('./kubernetes-handover.ts');
  return { ...request, ...(await toKubernetes(cluster, options, request)) };
}
