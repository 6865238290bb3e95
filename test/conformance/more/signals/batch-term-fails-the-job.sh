# TERM for the script alone is noted like a cancellation, but the job fails.
submit J -o out --wrap "$GATE"; wait_started "$J"
try scancel -b -s TERM "$J"; wait_acct "$J"
grep -F '***' out | mask
sacct -nP -j "$J" -o JobID,State,ExitCode | ids
