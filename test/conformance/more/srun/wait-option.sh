# --wait kills the tasks that outlive the first by too long.
try srun -N1 -n2 --wait=1 bash -c '[ "$SLURM_PROCID" = 0 ] || sleep 300' | grep -E 'First|task [01]|^exit' | anynode
