import { withCluster } from '../../../clusters/open.ts';
import type { Records } from '../../../clusters/submissions.ts';
import { currentSecond } from '../../../platform/clock.ts';
import { formatJobRef } from '../../../slurm/job-ref.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { describeOutcome, summarize } from '../views/job.ts';
import { NAMING_JOBS, SOME_JOBS, theJobs } from './operands.ts';

export const verb: Verb = {
  operands: SOME_JOBS,
  details: `${NAMING_JOBS} The exit status is 0 if they all completed, and otherwise 1.`,
  flags: [JSON_FLAG],
  run: (line) =>
    withCluster(line.cluster, async (cluster) => {
      const endings = (await theJobs(cluster, line)).map(async (ref) => {
        await cluster.awaitEnd(ref);
        const records = (await cluster.jobs({ jobs: [ref] })) as Records;
        return summarize(cluster.name, records, currentSecond(), formatJobRef(ref));
      });
      const ended = await Promise.all(endings);
      line.report(ended, (jobs) =>
        jobs.map(({ id, state, exitStatus }) => `Job ${id} ${describeOutcome(state, exitStatus ?? 1)}\n`).join(''),
      );
      return ended.every((job) => job.state === 'COMPLETED') ? 0 : 1;
    }),
};
