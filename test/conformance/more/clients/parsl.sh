# What Parsl runs: its launchers inside a block, and both ways to poll, with --job for --jobs.
echo 'vars SLURM_JOB_NAME SLURM_JOB_NUM_NODES' >worker
script job.sh <<JOB
#SBATCH --job-name=parsl.block-0
#SBATCH --output=block.out
#SBATCH --error=block.err
#SBATCH --nodes=2
#SBATCH --time=10
#SBATCH --ntasks-per-node=1
#SBATCH --mem=1g
#SBATCH --cpus-per-task=1
#SBATCH --constraint=fast
vars SLURM_CPUS_ON_NODE
srun --ntasks 2 -l bash worker
for block in 1 2; do srun --exclusive --nodes 1 --ntasks 1 -l bash worker & done
wait
$GATE
JOB
known J "$(sbatch job.sh | sed -nE 's/^Submitted batch job ([0-9]+).*/\1/p')"
submit K -H job.sh
wait_started "$J"
sort block.out
status sacct -X
poll() { sacct -X --noheader --format=jobid,state%20 --job "$J,$K" | awk '{ print $1, $2 }' | ids; }
squeue --noheader --format='%i %t' --job "$J,$K" | ids | sort
try scancel "$J" "$K"
wait_acct "$J" "$K"
poll
