import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

const CHANGES_THE_COMMANDS =
  /^(SLURMD?|SBATCH|SRUN|SALLOC|SQUEUE|SACCT|SINFO|SCANCEL|SCONTROL|OMP|PMIX?|LC)_|^CUDA_VISIBLE_DEVICES$/;

export const ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => name === 'SLURM_CONF' || !CHANGES_THE_COMMANDS.test(name)),
);

export function clusterAnswers() {
  return spawnSync('sinfo', { env: ENVIRONMENT, timeout: 30_000 }).status === 0;
}

/** An exclusive case starts once the jobs of earlier cases have left the queue. */
export async function waitForIdleCluster() {
  const args = ['-h', '-t', 'RUNNING,COMPLETING', '-o', '%i'];
  for (const deadline = Date.now() + 40_000; Date.now() < deadline; await sleep(200)) {
    const queue = spawnSync('squeue', args, { env: ENVIRONMENT, encoding: 'utf8', timeout: 10_000 });
    if (queue.status !== 0 || !queue.stdout.trim()) return;
  }
  console.log('warning: other jobs are running; exclusive cases need an idle cluster');
}
