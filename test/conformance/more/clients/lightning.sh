# The variables from which Lightning learns its ranks and the first node, which must resolve.
script rank <<'RANK'
vars SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_NTASKS SLURM_NNODES SLURM_NTASKS_PER_NODE SLURM_JOB_NAME SLURM_NODELIST
first=$(scontrol show hostnames "$SLURM_NODELIST" | head -n 1)
if ((SLURM_PROCID == 0)) && [[ $(hostname) == "$first" ]] && getent hosts "$first" >/dev/null; then echo 'rank 0 is on the first node'; fi
RANK
job -J train -N2 --ntasks-per-node=2 -w 'node[1-2]' --wrap 'srun ./rank | sort'
