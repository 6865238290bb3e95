# scancel sends TERM to the script and the tasks, not to their children; each step ends as its own exit says.
script child.sh <<'E2'
trap 'touch child-got-term' TERM
touch "up.$1"; while :; do sleep 0.1; done
E2
script a.sh <<'E2'
trap 'await task-done; exit 3' TERM
./child.sh script &
srun bash -c 'trap "sleep 0.3; touch task-done; exit 0" TERM; ./child.sh task & wait' &
wait
E2
submit J -o /dev/null a.sh; wait_file up.script up.task
scancel "$J"; wait_acct "$J"; ls
sacct -nP -j "$J.batch" -o JobID,State,ExitCode | ids | grep batch
