# What Snakemake 7 runs to find a partition and an account, to submit, and to learn a job's state.
accounts
sinfo -o %P
known J "$(sbatch -J "$CASE_TAG" -o "$PWD/%j.log" --export=ALL -A proj1 -p batch -t 5 -C fast --mem 100 \
  --cpus-per-task=1 -D "$PWD" --wrap='echo ran; exit 3' | awk '{ print $NF }')"
wait_acct "$J"
cat "$J.log"
sacct -nu "$ME" -o Account%20 | grep proj1 | sort -u | cat -A
sacct -P -n --format=JobIdRaw,State -j "$J" | ids
scontrol show jobid -dd "$J" | pick 'JobId JobState ExitCode'
