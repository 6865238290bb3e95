# What a task leaves running is killed with its step, and a step that the script leaves running is terminated.
batch -n1 <<'E2'
srun bash -c '(setsid env -i sleep 300 >/dev/null 2>&1 & echo $! >pid)'
grep -qs 'State:.*[RS] ' "/proc/$(cat pid)/status" && echo survived || echo killed
srun bash -c 'touch up; exec sleep 300' 2>/dev/null &
await up
E2
wait_acct "$J"; sacct -nP -j "$J" -o JobID,State | ids | head -3
