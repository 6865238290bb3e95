import { withCluster } from '../../../clusters/open.ts';
import { formatSpan } from '../../../core/wording.ts';
import { currentSecond } from '../../../platform/clock.ts';
import { expectedEnd, nodeList } from '../../../slurm/job-facts.ts';
import { listNotebooks } from '../../../workflows/notebook/notebook.ts';
import { summarize } from '../../../workflows/summary.ts';
import { JSON_FLAG, type Verb } from '../verb.ts';
import { formatState } from '../views/job.ts';
import { formatTable } from '../views/text.ts';

export const verb: Verb = {
  details: '\nIt shows no links: "sluice notebook open" makes one.',
  examples: ['sluice notebook ls --cluster team'],
  flags: [JSON_FLAG],
  async run(line) {
    const jobs = await withCluster(line.cluster, listNotebooks);
    const now = currentSecond();
    const notebooks = jobs.map((job) => {
      const end = job.state === 'RUNNING' ? expectedEnd(job) : undefined;
      const secondsLeft = end === undefined ? null : Math.max(0, end - now);
      return { ...summarize(line.cluster, [job], now), nodes: nodeList(job) || null, secondsLeft };
    });
    line.report(notebooks, (rows) =>
      formatTable(rows, {
        ID: (row) => row.id,
        NAME: (row) => row.name,
        QUEUE: (row) => row.queue,
        STATE: formatState,
        NODES: (row) => row.nodes,
        DURATION: (row) => row.startedAt && formatSpan(row.durationSeconds),
        LEFT: (row) => (row.secondsLeft === null ? null : formatSpan(row.secondsLeft)),
      }),
    );
    return 0;
  },
};
