# In a job's derived exit code, a step's exit code outranks another step's signal.
batch >/dev/null <<'S'
srun bash -c 'exit 3'
srun bash -c 'kill -KILL $$'
true
S
wait_acct "$J"
sacct -XnP -j "$J" -o State,ExitCode,DerivedExitCode
