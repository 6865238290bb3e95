# PATH comes before the working directory, no shell stands in for a missing #! line, and TMPDIR is created.
script uname <<<'echo impostor'; echo 'echo ran' >plain; chmod +x plain
batch -n1 <<'E2'
srun uname
srun ./plain 2>err; echo "status $?"; grep -o 'execve.*' err
TMPDIR=$PWD/scratch srun bash -c '[ -d "$TMPDIR" ] && echo "$TMPDIR"'
srun -D /no/such/folder pwd 2>err; grep -o "couldn't.*" err | sort -u
srun bash -c '[ "$SLURM_TASK_PID" = $$ ] && echo "knows its pid"'
E2
