# A task that a signal ends decides srun's status, whatever the others exit with.
status srun -n2 bash -c '[ "$SLURM_PROCID" = 0 ] && exit 200; kill -TERM $$'
try srun -Q bash -c 'kill -INT $$' | anynode
