#!/bin/bash
# Two tasks on each of three nodes, which find their leader as distributed training does. Needs cluster.yaml.
#SBATCH --job-name=multi-node
#SBATCH --partition=compute
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --time=5:00
set -euo pipefail

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
export MASTER_ADDR=${nodes[0]}

# shellcheck disable=SC2016 # Each task expands these for itself.
srun bash -c 'echo "rank $SLURM_PROCID of $SLURM_NTASKS on $SLURMD_NODENAME follows $MASTER_ADDR"'
