# The five variables that jax.distributed requires, also in a step on only some of the job's nodes.
batch -N3 -w 'node[1-3]' <<'JOB'
names=(SLURM_JOB_ID SLURM_STEP_NODELIST SLURM_NTASKS SLURM_PROCID SLURM_LOCALID)
srun vars "${names[@]}" | sort
srun -N2 -n2 -w 'node[2-3]' vars "${names[@]}" | sort
JOB
