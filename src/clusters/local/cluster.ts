import { join } from 'node:path';
import { makePrivateDirectory } from '../../platform/private-directory.ts';
import type { JobRef } from '../../slurm/job.ts';
import type { JobSpec } from '../../slurm/request.ts';
import type { Mount, OutputEvent, ShellRequest } from '../cluster.ts';
import { ControllerClient } from '../controller-client.ts';
import { ControllerCluster } from '../controller-cluster.ts';
import { clusterPaths } from '../home.ts';
import { OutputReader } from './output.ts';
import { runShell } from './shell.ts';

/** A cluster on this machine, whose jobs see the same files as we do. */
export class LocalCluster extends ControllerCluster {
  constructor(name: string) {
    super(name, new ControllerClient(name));
  }

  output(job: JobRef, { follow }: { follow: boolean }): AsyncIterable<OutputEvent> {
    const reader = new OutputReader(this.controller, job);
    return follow ? reader.follow() : reader.soFar();
  }

  shell(request: ShellRequest): Promise<number> {
    return runShell(this.name, request);
  }

  protected withKeptOutput(spec: JobSpec): JobSpec {
    if (spec.stdout !== undefined) return spec;
    const folder = join(clusterPaths(this.name).state, 'output');
    makePrivateDirectory(folder);
    const base = join(folder.replaceAll('%', '%%'), '%j');
    return { ...spec, stdout: `${base}.out`, stderr: spec.stderr ?? `${base}.err` };
  }

  protected mounts(): Mount[] {
    return [];
  }
}
