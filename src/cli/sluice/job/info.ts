import { withCluster } from '../../../clusters/open.ts';
import { currentSecond } from '../../../platform/clock.ts';
import { formatJobRef } from '../../../slurm/job-ref.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { formatJobView, jobView } from '../views/job-details.ts';
import { NAMING_JOBS, ONE_JOB, theJob } from './operands.ts';

export const verb: Verb = {
  operands: ONE_JOB,
  details: NAMING_JOBS,
  flags: [JSON_FLAG],
  run: (line) =>
    withCluster(line.cluster, async (cluster) => {
      const ref = await theJob(cluster, line);
      line.report(jobView(cluster.name, formatJobRef(ref), await cluster.details(ref), currentSecond()), formatJobView);
      return 0;
    }),
};
