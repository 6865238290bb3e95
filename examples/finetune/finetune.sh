#!/bin/bash
# Pretrains a small language model on English, then fine-tunes it on Python code, on two nodes. Needs PyTorch.
# Submit it from this folder. Its arguments go to the fine-tuning, as in: finetune.sh --text my.txt --steps 1000
#SBATCH --job-name=finetune
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --mem=2G
#SBATCH --time=30:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@120
set -euo pipefail

checkpoints=${CHECKPOINTS:-checkpoints}
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
export MASTER_ADDR=${nodes[0]} MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}

train() { srun --kill-on-bad-exit python -u train.py "$@"; }

[[ -f $checkpoints/base/model.pt ]] || train --folder "$checkpoints/base" --text english --steps 150
train --folder "$checkpoints/tuned" --start-from "$checkpoints/base/model.pt" --text python --steps 300 "$@"
