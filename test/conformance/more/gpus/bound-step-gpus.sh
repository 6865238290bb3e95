# SLURM_STEP_GPUS lists only the GPUs that a task is bound to.
# tags: exclusive
job -N1 -n2 --gpus-per-task=1 --wrap 'srun -l vars CUDA_VISIBLE_DEVICES SLURM_STEP_GPUS | sort'
