import { closeSync, openSync } from 'node:fs';
import { log } from '../platform/log.ts';
import { readEnvironment } from '../platform/process-state.ts';
import { listen } from '../platform/socket.ts';
import type { AgentApi, AgentSettings, Launch, RunId } from '../protocol/agent-api.ts';
import type { Handlers } from '../protocol/channel.ts';
import { messageOf, Refusal } from '../slurm/errors.ts';
import { SIGNALS } from '../slurm/signals.ts';
import { Run } from './lead/run.ts';
import { Host } from './node/host.ts';
import { Uplink } from './uplink.ts';
import { serveVisitor } from './visitor.ts';

/** A controller that someone else is starting gets this long to appear, and each that we start twice as long. */
const FIRST_REVIVAL_MS = 1000;
const IDLE_WITHOUT_CONTROLLER_MS = 30_000;
/** How long killed jobs get to be reported as ended before the agent exits regardless. */
const SHUTDOWN_MS = 2000;

function keyOf({ jobId, restarts }: RunId): string {
  return `${jobId}.${restarts}`;
}

/** One node's agent. It leads the runs that start here, and runs tasks for those that other agents lead. */
export class Agent {
  private readonly host: Host;
  private readonly uplink: Uplink;
  /** An ended run stays until the controller knows, so that a repeated launch does not run it twice. */
  private readonly runs = new Map<string, Run>();
  /** What keeps the agent from exiting, each with the way to cut it short. */
  private readonly work = new Map<Promise<void>, () => void>();
  private readonly done = Promise.withResolvers<void>();
  private retired = false;
  private stopping = false;
  private nextRevival = FIRST_REVIVAL_MS;

  constructor(private readonly settings: AgentSettings) {
    this.host = new Host(settings.directory);
    this.uplink = new Uplink(settings, {
      handlers: this.handlers(),
      activeRuns: () => this.activeRuns().map((run) => run.id),
      acknowledged: (report) => {
        if (report.kind === 'ended') this.runs.delete(keyOf(report.run));
      },
      connected: () => {
        this.retired = false;
        this.nextRevival = FIRST_REVIVAL_MS;
      },
      absent: (milliseconds) => this.withoutController(milliseconds),
    });
  }

  /** Resolves when the agent has nothing more to do, or has been stopped. */
  async serve(): Promise<void> {
    const listener = listen(this.settings.address, (connection) =>
      serveVisitor(connection, {
        host: this.host,
        findRun: (jobId) => [...this.runs.values()].findLast((run) => run.id.jobId === jobId),
        reviveController: () => this.reviveController(),
        reportsDelivered: () => this.uplink.delivered(),
        busyWith: (work, interrupt) => this.busyWith(work, interrupt),
      }),
    );
    try {
      await Promise.race([this.done.promise, this.uplink.run()]);
    } finally {
      listener.stop();
      this.uplink.spool();
      this.host.clear();
    }
  }

  /** Kills the jobs, and ends `serve`. */
  stop(reason: string): void {
    if (this.stopping) return;
    this.stopping = true;
    log(`stopping: ${reason}`);
    for (const interrupt of this.work.values()) interrupt();
    setTimeout(this.done.resolve, SHUTDOWN_MS);
    void Promise.all(this.work.keys())
      .then(() => this.uplink.delivered())
      .then(this.done.resolve);
  }

  private handlers(): Handlers<AgentApi> {
    const find = (id: RunId): Run | undefined => this.runs.get(keyOf(id));
    return {
      launch: (launch) => this.launch(launch),
      update: ({ job }) => find({ jobId: job.id, restarts: job.restarts })?.update(job),
      terminate: ({ run, cause }) => find(run)?.end(cause),
      signal: ({ run, signal, scope }) => find(run)?.signal(signal, scope),
      signalStep: ({ run, step, signal, by }) => {
        const found = find(run);
        if (!found) throw new Refusal('invalidJobId');
        found.signalStep(step, signal, by);
      },
      notify: ({ run, message }) => find(run)?.notify(message),
      measure: ({ run }) => find(run)?.measure() ?? [],
      retire: () => {
        this.retired = true;
      },
    };
  }

  private launch(launch: Launch): void {
    const key = keyOf({ jobId: launch.job.id, restarts: launch.job.restarts });
    if (this.runs.has(key)) return;
    const run = new Run(this.host, launch, (report) => this.uplink.report(report));
    this.runs.set(key, run);
    this.busyWith(run.ended, () => {
      run.abort('nodeFailure');
      run.signal(SIGNALS.KILL, 'all');
    });
  }

  private activeRuns(): Run[] {
    return [...this.runs.values()].filter((run) => run.phase !== 'ended');
  }

  private busyWith(work: Promise<void>, interrupt: () => void): void {
    this.work.set(work, interrupt);
    void work.finally(() => this.work.delete(work));
  }

  private withoutController(milliseconds: number): void {
    const needsController = this.uplink.hasReports || this.activeRuns().length > 0;
    const mayLeave = this.retired || milliseconds > IDLE_WITHOUT_CONTROLLER_MS;
    if (mayLeave && this.work.size === 0) this.done.resolve();
    else if (!this.retired && needsController && milliseconds > this.nextRevival) {
      this.nextRevival = 2 * milliseconds + FIRST_REVIVAL_MS;
      this.reviveController();
    }
  }

  private reviveController(): void {
    const command = this.settings.reviveCommand;
    if (!command?.[0]) return;
    log('starting the controller again');
    const nothing = openSync('/dev/null', 'r');
    try {
      this.host.supervisor.startDaemon({
        program: command[0],
        arguments: command,
        environment: readEnvironment(),
        directory: '/',
        umask: 0o077,
        stdio: [nothing, 1, 2],
      });
    } catch (error) {
      log(`cannot start ${command[0]}: ${messageOf(error)}`);
    } finally {
      closeSync(nothing);
    }
  }
}
