import { runtimeLayout } from '../../platform/runtime/layout.ts';
import type { ControllerApi } from '../../protocol/controller-api.ts';
import type { FilesApi } from '../../protocol/files-api.ts';
import type { ShellApi } from '../../protocol/shell-api.ts';
import type { StorageApi } from '../../protocol/storage-api.ts';
import { Refusal } from '../../slurm/errors.ts';
import type { Job, JobRef } from '../../slurm/job.ts';
import type { JobSpec } from '../../slurm/request.ts';
import type { CopyRequest, Mount, OutputEvent, Progress, ShellRequest } from '../cluster.ts';
import { ControllerClient } from '../controller-client.ts';
import { ControllerCluster } from '../controller-cluster.ts';
import { OutputReader, writingTo } from '../output.ts';
import { clusterPathOf, copyHere, type StorageCopy } from '../plain-copy.ts';
import { podAccess } from '../pod-access.ts';
import { keptOutput } from './kept-output.ts';
import { isOnThisMachine, listStorage, mountedBy } from './mounts.ts';

type Client = ControllerClient<ControllerApi & FilesApi & ShellApi & StorageApi>;

/** A cluster whose jobs run in pods, and see of our files only those on storage that both sides mount. */
export class KubernetesCluster extends ControllerCluster {
  constructor(
    name: string,
    private readonly client: Client = new ControllerClient(name),
  ) {
    super(name, client);
  }

  async *output(ref: JobRef, { follow }: { follow: boolean }): AsyncIterable<OutputEvent> {
    const storage = await listStorage(this.client);
    const isHere = ({ spec }: Job, path: string): boolean => isOnThisMachine(mountedBy(storage, spec), path);
    const reader = new OutputReader(this.client, ref, keptOutput(this.client, isHere));
    yield* follow ? reader.follow() : reader.soFar();
  }

  async copy(request: CopyRequest, progress: Progress): Promise<void> {
    if (request.kind !== 'results') return this.copyStorage(request, progress);
    const { fetchResults, workspacePath } = await import('./results.ts');
    const jobs = await this.jobs({ jobs: [request.job] });
    const [job] = jobs;
    if (!job) throw new Refusal('invalidJobId');
    const top = workspacePath(job, request.path);
    if (top !== undefined) return fetchResults(this.client, jobs, { ...request, top }, progress);
    return this.copyStorage({ ...request, kind: 'download', workDirectory: job.spec.workDirectory }, progress);
  }

  async shell(request: ShellRequest): Promise<number> {
    const { runPodShell } = await import('./shell.ts');
    return runPodShell(this.name, request);
  }

  async stopShell(): Promise<boolean> {
    return (await this.client.call('stopShell')).wasRunning;
  }

  protected withKeptOutput(spec: JobSpec): JobSpec {
    return writingTo(runtimeLayout().output, spec);
  }

  protected async mounts(spec: JobSpec): Promise<Mount[]> {
    return mountedBy(await listStorage(this.client), spec);
  }

  private async copyStorage(request: StorageCopy, progress: Progress): Promise<void> {
    const isInPod = podAccess()?.cluster === this.name;
    if (isInPod || isOnThisMachine(await listStorage(this.client), clusterPathOf(request))) {
      return copyHere(request, progress);
    }
    throw new Refusal('disabled');
  }
}
