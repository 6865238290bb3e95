# What Open MPI's launcher reads, and how it starts its daemons.
srun --version | grep -cE '^slurm(-wlm)? [0-9]+\.[0-9]+'
batch -N3 --ntasks-per-node=2 -w 'node[1-3]' <<'JOB' | grep -v 'support for cpu binding'
vars SLURM_JOBID SLURM_NODELIST SLURM_TASKS_PER_NODE SLURM_JOB_CPUS_PER_NODE SLURMD_NODENAME
daemons=(--ntasks-per-node=1 --mpi=none --cpu-bind=none --jobid="$SLURM_JOB_ID")
srun "${daemons[@]}" --kill-on-bad-exit --nodes=2 --nodelist=node2,node3 --ntasks=2 vars SLURMD_NODENAME SLURM_NODEID | sort
srun "${daemons[@]}" --no-kill --kill-on-bad-exit=0 --ntasks=3 vars SLURMD_NODENAME SLURM_NODEID | sort
JOB
