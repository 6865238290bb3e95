# What MPICH's launcher reads, and how it starts its proxies, which take their ids from SLURM_NODEID.
batch -N3 --ntasks-per-node=1 -w 'node[1-3]' <<'JOB'
vars SLURM_JOB_NODELIST SLURM_JOB_NUM_NODES SLURM_NNODES SLURM_TASKS_PER_NODE
export SLURM_EXTERNAL_LAUNCHER=1
srun -N 3 -n 3 --input none sh -c 'echo "$SLURMD_NODENAME $SLURM_NODEID $1"; cat' proxy -1 | sort
srun --nodelist node2,node3 -N 2 -n 2 --input none vars SLURMD_NODENAME SLURM_NODEID | sort
JOB
