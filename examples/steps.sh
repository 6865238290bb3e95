#!/bin/bash
# Three steps in one job: prepare the input, work on it with a task for each CPU, and add up the results.
#SBATCH --job-name=steps
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --time=5:00
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
echo "Job $SLURM_JOB_ID has $SLURM_CPUS_ON_NODE CPUs on $SLURM_JOB_NODELIST"

srun --job-name=prepare --ntasks=1 --output=numbers seq 1000

# shellcheck disable=SC2016 # The dollar sign is awk's.
srun --job-name=square --ntasks="$SLURM_CPUS_ON_NODE" --label awk '
  BEGIN { task = ENVIRON["SLURM_PROCID"]; tasks = ENVIRON["SLURM_NTASKS"] }
  NR % tasks == task { sum += $1 * $1; count++ }
  END { print sum + 0 > ("part." task); print "squared " count + 0 " numbers" }' numbers

# shellcheck disable=SC2016
srun --job-name=total --ntasks=1 awk '{ sum += $1 } END { print "The sum of the squares is " sum }' part.*
