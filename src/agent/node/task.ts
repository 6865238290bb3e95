import { SystemError } from '../../platform/libc.ts';
import { memoryOf, statusOf, trafficOf } from '../../platform/processes/proc.ts';
import type { Family, Reach } from '../../platform/processes/supervisor.ts';
import type { Exit } from '../../slurm/job.ts';
import type { Environment } from '../../slurm/request.ts';
import type { Peak, Usage } from '../../slurm/step.ts';
import type { Host } from './host.ts';
import { findProgram, interpreterOf, usableDirectory, usableTemporaryDirectory, within } from './program.ts';
import type { TaskStdio } from './step-stdio.ts';

const NO_SUCH_FILE = 2;

export interface TaskPlan {
  node: string;
  rank: number;
  command: readonly string[];
  environment: Environment;
  directory: string;
  umask: number;
  /** Inherited, besides the standard streams. */
  socket?: number;
}

/** One of a task's processes, and the bytes that it has in memory. */
export interface Resident {
  pid: number;
  bytes: number;
}

/** One rank of a step, or a batch script: a program and all that it starts. */
export class Task {
  /** Of the program itself. One that cannot be started exits with the number of the error. */
  readonly exited: Promise<Exit>;
  private readonly family?: Family;
  private readonly peaks = { rss: 0, virtualMemory: 0, diskRead: 0, diskWrite: 0 };

  constructor(
    host: Host,
    readonly plan: TaskPlan,
    readonly stdio: TaskStdio,
    cgroupMembersFile: string | undefined,
  ) {
    const complain = (text: string): void => stdio.complain(text);
    const directory = usableDirectory(plan.directory, complain);
    const environment = { ...plan.environment, ...host.slurmNames.variables(plan.environment, stdio.hasTerminal) };
    if (environment.TMPDIR) environment.TMPDIR = usableTemporaryDirectory(environment.TMPDIR, directory, complain);

    const [name = '', ...args] = plan.command;
    const found = findProgram(name, directory, environment.PATH ?? '');
    const interpreter = interpreterOf(within(directory, found)) ?? [];
    const command = host.slurmNames.throughLoginShell([...interpreter, found, ...args]) ?? [found, ...args];
    try {
      this.family = host.supervisor.start({
        program: command[0] ?? found,
        arguments: command,
        environment,
        pidVariable: 'SLURM_TASK_PID',
        directory,
        umask: plan.umask,
        stdio: stdio.descriptors,
        socket: plan.socket,
        hasTerminal: stdio.hasTerminal,
        cgroupMembersFile,
      });
      this.exited = this.family.exited;
    } catch (error) {
      if (!(error instanceof SystemError)) throw error;
      const culprit = error.errno === NO_SUCH_FILE && interpreter[0] ? `bad interpreter(${interpreter[0]})` : found;
      complain(`execve(): ${culprit}: ${error.message}`);
      this.exited = Promise.resolve({ code: error.errno, signal: 0 });
    }
  }

  signal(signal: number, reach: Reach): void {
    this.family?.signal(signal, reach);
  }

  async kill(): Promise<void> {
    await this.family?.kill();
  }

  /** Looks at its processes, and remembers the highest figures. */
  sample(): Resident[] {
    const now = { rss: 0, virtualMemory: 0, diskRead: 0, diskWrite: 0 };
    const residents = (this.family?.members() ?? []).map((pid) => {
      const memory = memoryOf(pid);
      const traffic = trafficOf(pid);
      now.rss += memory.resident;
      now.virtualMemory += memory.virtual;
      now.diskRead += traffic.read;
      now.diskWrite += traffic.written;
      this.peaks.rss = Math.max(this.peaks.rss, memory.peakResident);
      return { pid, bytes: memory.resident };
    });
    for (const name of ['rss', 'virtualMemory', 'diskRead', 'diskWrite'] as const) {
      this.peaks[name] = Math.max(this.peaks[name], now[name]);
    }
    return residents;
  }

  /** @param living Its processes that have not ended, whose time the kernel has not reported yet. */
  usage(living: readonly Resident[] = []): Usage {
    if (!this.family) return { userSeconds: 0, systemSeconds: 0 };
    const { spent } = this.family;
    const times = [spent, ...living.map(({ pid }) => statusOf(pid))];
    const peak = (max: number): Peak => ({ max, total: max, node: this.plan.node, task: this.plan.rank });
    // All that is known of a small task which ended before the first sample is how many pages it touched.
    const rss = Math.max(this.peaks.rss, spent.peakResident) || spent.touched;
    return {
      userSeconds: times.reduce((sum, time) => sum + time.userSeconds, 0),
      systemSeconds: times.reduce((sum, time) => sum + time.systemSeconds, 0),
      rss: peak(rss),
      virtualMemory: peak(Math.max(rss, this.peaks.virtualMemory)),
      diskRead: peak(this.peaks.diskRead),
      diskWrite: peak(this.peaks.diskWrite),
    };
  }
}
