/** A command takes its arguments and gives its exit status. It fails by throwing, and `main` prints the error. */
export interface Program {
  main(args: string[]): number | Promise<number>;
}

/** Every name that the binary answers to. Each is loaded only when called, which keeps start-up short. */
export const PROGRAMS: Record<string, () => Promise<Program>> = {
  sluice: () => import('./sluice/main.ts'),
  sacct: () => import('./slurm/sacct.ts'),
  sacctmgr: () => import('./slurm/sacctmgr.ts'),
  salloc: () => import('./slurm/salloc.ts'),
  sbatch: () => import('./slurm/sbatch.ts'),
  scancel: () => import('./slurm/scancel.ts'),
  scontrol: () => import('./slurm/scontrol.ts'),
  seff: () => import('./slurm/seff.ts'),
  sinfo: () => import('./slurm/sinfo.ts'),
  squeue: () => import('./slurm/squeue.ts'),
  sprio: () => import('./slurm/sprio.ts'),
  srun: () => import('./slurm/srun.ts'),
  sshare: () => import('./slurm/sshare.ts'),
  sstat: () => import('./slurm/sstat.ts'),
  'sluice-module': () => import('./module/main.ts'),
  'sluice-agent': () => import('./daemons/agent.ts'),
  'sluice-allreduce': () => import('./daemons/all-reduce.ts'),
  'sluice-health': () => import('./daemons/health.ts'),
  'sluice-hook': () => import('./daemons/hook.ts'),
  'sluice-pmix': () => import('./daemons/pmix.ts'),
  'sluice-guest': () => import('./daemons/guest.ts'),
  'sluice-pod': () => import('./daemons/pod.ts'),
  'sluice-copy': () => import('./daemons/pod-copy.ts'),
  'sluice-controller': () => import('./daemons/controller.ts'),
  'sluice-kubernetes-controller': () => import('./daemons/kubernetes-controller.ts'),
};
