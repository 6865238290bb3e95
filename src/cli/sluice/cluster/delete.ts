import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { isatty } from 'node:tty';
import { clusterPaths } from '../../../clusters/home.ts';
import { requireCluster } from '../../../clusters/registry.ts';
import { elementCount } from '../../../clusters/submissions.ts';
import { printError } from '../../../platform/stdio.ts';
import { activeJobs, deleteCluster } from '../../../provision/local/lifecycle.ts';
import { CommandError } from '../../../slurm/errors.ts';
import { JSON_FLAG, say, type Verb } from '../verb.ts';
import { counted } from '../views/text.ts';
import { CLUSTER_OPERAND, targetCluster } from './naming.ts';

async function confirm(question: string): Promise<boolean> {
  printError(`${question} [y/N] `);
  for await (const answer of createInterface({ input: process.stdin })) return /^y(es)?$/i.test(answer.trim());
  return false;
}

async function checkJobsMayBeLost(name: string): Promise<void> {
  const jobs = await activeJobs(name);
  if (jobs?.length === 0) return;
  const loss = jobs ? `has ${counted(elementCount(jobs), 'active job')}` : 'cannot start, and may have active jobs';
  if (!isatty(0) || !isatty(2)) throw new CommandError(`cluster ${name} ${loss}: --force deletes it all the same`);
  if (!(await confirm(`Cluster ${name} ${loss}. Cancel all, and delete the cluster?`))) {
    throw new CommandError(`cluster ${name} was not deleted`, 1, 'name');
  }
}

export const verb: Verb = {
  operands: CLUSTER_OPERAND,
  details: `
The files that its jobs wrote stay, except for the output of "sluice run" that the cluster kept.
Deleting "local" resets it.`,
  flags: [{ long: 'force', short: 'f', argument: 'none', help: 'cancel active jobs without asking' }, JSON_FLAG],
  async run(line) {
    const name = targetCluster(line);
    // State whose file was removed by hand can be deleted too.
    if (!existsSync(clusterPaths(name).state)) requireCluster(name);
    if (!line.has('force')) await checkJobsMayBeLost(name);
    for (const notice of await deleteCluster(name)) say(notice);
    line.report({ name, state: 'deleted' }, () => `Deleted cluster ${name}\n`);
    return 0;
  },
};
