# srun's prolog and epilog get the command as arguments. A task's prolog can set and unset variables, and print.
script around <<<'echo "$SLURM_SCRIPT_CONTEXT of step $SLURM_STEP_ID with $SLURM_NTASKS tasks: $*"'
script before <<'S'
echo "export RANK=rank $SLURM_PROCID"
echo "unset GONE"
echo "print $SLURM_SCRIPT_CONTEXT $SLURM_PROCID"
echo "any other line is ignored"
S
script after <<<'echo ignored; echo "$SLURM_SCRIPT_CONTEXT $SLURM_PROCID ${RANK-unset}" >>after.txt'
try srun -n2 --prolog=./around --epilog=./around echo a b
try srun --prolog=./missing --epilog=none echo a
GONE=1 try srun -N2 -l --task-prolog="$PWD/before" --task-epilog="$PWD/after" vars RANK GONE | sort
sort after.txt
script fails <<<'exit 5'
status srun --task-prolog="$PWD/fails" true
status srun --task-epilog="$PWD/fails" true
