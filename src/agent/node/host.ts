import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { MemoryCgroup } from '../../platform/memory-cgroup.ts';
import { Supervisor } from '../../platform/processes/supervisor.ts';
import { commandDirectory } from '../../platform/self.ts';
import { SlurmNames } from '../../platform/shell/slurm-names.ts';
import type { Environment } from '../../slurm/request.ts';
import type { Pod } from '../pod/pod.ts';
import { Gauges } from './gauges.ts';

/** Set to `sampling` in the agent's environment, it keeps memory limits from using cgroups. */
const MEMORY_METHOD_VARIABLE = 'SLUICE_AGENT_MEMORY';

/** What all runs on this node share. */
export class Host {
  readonly supervisor: Supervisor;
  readonly slurmNames: SlurmNames;
  readonly gauges: Gauges;
  /** Holds a folder for each running batch script. */
  readonly scripts: string;
  /** Holds a folder for each step that uses PMIx. */
  readonly mpiFiles: string;
  private readonly cgroup?: MemoryCgroup;
  private readonly cgroupPrefix: string;
  private cgroupCount = 0;

  constructor(
    directory: string,
    readonly pod?: Pod,
    readonly defaultVariables?: Environment,
  ) {
    if (!pod && process.env[MEMORY_METHOD_VARIABLE] !== 'sampling') this.cgroup = MemoryCgroup.own();
    this.supervisor = new Supervisor(directory);
    this.gauges = new Gauges(this.supervisor);
    this.slurmNames = new SlurmNames(commandDirectory(), directory);
    this.scripts = join(directory, 'scripts');
    this.mpiFiles = join(directory, 'mpi');
    this.cgroupPrefix = `sluice-${this.supervisor.identity.toString(36)}-`;
    this.clear();
    mkdirSync(this.scripts, { mode: 0o700 });
  }

  /** Nothing where we may not make one. */
  createCgroup(jobId: number, limitBytes: number): MemoryCgroup | undefined {
    return this.cgroup?.createChild(`${this.cgroupPrefix}${process.pid}.${++this.cgroupCount}-job${jobId}`, limitBytes);
  }

  /** Removes all processes, cgroups and files of jobs, those that an earlier agent left too. */
  clear(): void {
    this.supervisor.killAll();
    this.cgroup?.removeChildren(this.cgroupPrefix);
    for (const folder of [this.scripts, this.mpiFiles]) rmSync(folder, { recursive: true, force: true });
  }
}
