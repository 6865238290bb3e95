import { narrowTo } from '../core/jobs/filter.ts';
import { nodeStatuses } from '../core/node-status.ts';
import { currentSecond } from '../platform/clock.ts';
import { hostName } from '../platform/process-state.ts';
import { SLUICE_VERSION } from '../platform/self.ts';
import type { AgentApi, AgentUplink } from '../protocol/agent-api.ts';
import { Channel, type Handlers, type Wire } from '../protocol/channel.ts';
import type { ControllerApi, JobFilter, JobWithSteps, NodeChange } from '../protocol/controller-api.ts';
import { Refusal } from '../slurm/errors.ts';
import type { JobRef, User } from '../slurm/job.ts';
import type { BatchPayload } from '../slurm/request.ts';
import type { Controller } from './controller.ts';
import { runOf } from './runs.ts';
import { Submissions } from './submissions.ts';

/** Room for the largest script and environment even if every byte has to be escaped. */
const MAX_REQUEST_BYTES = 64 * 1024 * 1024;

type Served = ControllerApi & AgentUplink;

/** Answers commands and agents. No answer leaves before all that it could reveal is on disk. */
export class Server {
  /** Settles when a shutdown has been asked for and prepared. */
  readonly stopped: Promise<void>;
  private readonly stopping = Promise.withResolvers<void>();
  private readonly submissions: Submissions;
  private readonly startTime = currentSecond();

  constructor(private readonly controller: Controller) {
    this.stopped = this.stopping.promise;
    this.submissions = new Submissions(controller);
  }

  accept(wire: Wire, user: User): void {
    const { runs, setting } = this.controller;
    const closed = Promise.withResolvers<void>();
    const handlers: Handlers<Served> = {
      ...this.commandHandlers(user, closed.promise),
      hello: (hello) => {
        runs.greet(channel, hello);
        this.controller.requestPass();
      },
      report: ({ reports }) => runs.record(reports),
    };
    const channel: Channel<AgentApi, Served> = new Channel(wire, handlers, {
      maxFrameBytes: MAX_REQUEST_BYTES,
      beforeAnswer: () => setting.journal.durable(),
    });
    void channel.closed.then(closed.resolve);
  }

  async shutDown(cancelJobs: boolean): Promise<void> {
    const { controller } = this;
    controller.stopScheduling();
    if (cancelJobs) {
      await controller.actions.act({}, { kind: 'cancel' }, controller.setting.owner);
      await controller.setting.journal.durable();
    }
    controller.runs.retireAgents();
    if (cancelJobs) await controller.setting.engine.stopAgents();
    this.stopping.resolve();
  }

  private commandHandlers(user: User, closed: Promise<void>): Handlers<ControllerApi> {
    const { controller, submissions } = this;
    const { site, finder, queue } = controller;
    const notices = [...controller.setting.engine.notices];
    return {
      describe: () => ({
        config: site.config,
        controller: { pid: process.pid, host: hostName(), version: SLUICE_VERSION, startTime: this.startTime },
        notices,
      }),
      submit: (submission) => ({ job: submissions.submit(submission, user, closed), notices: [] }),
      forecast: ({ spec }) => submissions.forecast(spec, user),
      awaitStart: ({ jobId }) => {
        const entry = queue.index.get(jobId);
        if (entry) submissions.tie(entry, closed);
        return controller.awaitStart(jobId, closed);
      },
      awaitEnd: ({ job }) => controller.awaitEnd(job, closed),
      queue: async (filter) => {
        await controller.runs.caughtUp;
        return finder.inQueue(filter).flatMap(({ job }) => narrowTo(job, filter.jobs));
      },
      runningSteps: ({ filter, measure = false }) => this.runningSteps(filter, measure),
      history: async (filter) => {
        await controller.runs.caughtUp;
        return finder.history(filter);
      },
      payload: ({ job }) => this.payload(job),
      act: ({ filter, action }) => controller.actions.act(filter, action, user),
      nodes: () => nodeStatuses(site.nodes(), controller.situation().holders),
      changeNodes: (change) => this.changeNodes(change, user),
      changePartition: (change) => {
        site.changePartition(change);
        queue.reviewAll();
        controller.requestPass();
      },
      accounts: () => site.readAccounts(),
      saveAccounts: (saved) => site.saveAccounts(saved),
      shutdown: ({ cancelJobs }) => this.shutDown(cancelJobs),
    };
  }

  private runningSteps(filter: JobFilter, measure: boolean): Promise<JobWithSteps[]> {
    const { finder, runs, store } = this.controller;
    const running = finder.inQueue(filter).filter(({ job }) => job.state !== 'PENDING');
    return Promise.all(
      running.map(async (entry) => {
        const { job } = entry;
        const measured = measure ? await runs.agentOf(entry)?.call('measure', { run: runOf(job) }) : undefined;
        return { job, steps: measured ?? store.steps(job).filter((step) => step.endTime === undefined) };
      }),
    );
  }

  private payload(ref: JobRef): BatchPayload {
    const { finder, store } = this.controller;
    const [found] = finder.history({ jobs: [ref], newest: 1 });
    if (!found) throw new Refusal('invalidJobId');
    const payload = store.payload(found.job);
    if (!payload) throw new Refusal('batchOnly');
    return payload;
  }

  private changeNodes(change: NodeChange, user: User): void {
    const { site, finder, lifecycle } = this.controller;
    site.changeNodes(change, user, currentSecond());
    if (change.state === 'down') {
      for (const entry of finder.inQueue({ nodes: change.names }))
        lifecycle.beginEnding(entry, 'nodeFailure', currentSecond());
    }
    this.controller.requestPass();
  }
}
