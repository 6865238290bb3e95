# What submitit runs: its directives, srun's log files, sacct with repeated -j, and a signal after the id.
script task <<'TASK'
trap 'echo "task got USR2"; exit 0' USR2
vars SLURM_NTASKS SLURM_JOB_NUM_NODES SLURM_NODEID SLURM_PROCID SLURM_LOCALID
touch "started.$SLURM_JOB_ID"
while true; do sleep 0.2; done
TASK
script job.sh <<'JOB'
#SBATCH --job-name=submitit
#SBATCH --nodes=1
#SBATCH --time=5
#SBATCH --output=%j_0_log.out
#SBATCH --error=%j_0_log.err
#SBATCH --open-mode=append
#SBATCH --signal=USR2@90
#SBATCH --wckey=submitit
#SBATCH --mem=1GB
echo before
srun --unbuffered --output %j_%t_log.out --error %j_%t_log.err ./task
echo after
JOB
known J "$(sbatch job.sh | sed -nE 's/.*job ([0-9]+).*/\1/p')"
submit A -H --array=2-4%2 job.sh
wait_started "$J"
scancel "$J" --signal USR2
wait_acct "$J"
cat "${J}_0_log.out"
scancel "$A"
wait_acct "$A"
sacct -o JobID,State,NodeList --parsable2 -j "$J" -j "$A" | ids | anynode
