# -o takes a rank or none, errors follow the output, and a shared file is relative to srun's own directory.
both='echo "out $SLURM_PROCID"; echo "err $SLURM_PROCID" >&2'
try srun -Q -n2 -o 1 bash -c "$both" | sort
try srun -Q -n2 -o none bash -c "$both"
try srun -Q -n2 -e none bash -c "$both" | sort
try srun -Q -i missing cat
mkdir sub; srun -Q -D sub -o shared -e 'own%t' bash -c "$both"; files shared sub/own0
