#!/bin/bash
# Ten jobs from one submission, at most four at a time, each with an output file of its own.
#SBATCH --job-name=array
#SBATCH --array=1-10%4
#SBATCH --time=1:00
#SBATCH --output=array-%A_%a.out

echo "$SLURM_ARRAY_TASK_ID squared is $((SLURM_ARRAY_TASK_ID ** 2))"
