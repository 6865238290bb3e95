# A plain cancellation is silent about jobs that are gone; a signal or a filter is not.
submit J -H -J "$CASE_TAG" -a 1-5 --wrap true
say() { try scancel "$@" | grep -v 'select/'; }
say -v "${J}_1"
say "${J}_2,${J}_4"; squeue -h -r -j "$J" -o %K | xargs
say -v 60000000
say -s USR1 60000000
say -n "$CASE_TAG" 60000000
say 60000000.0
say -v -n "$CASE_TAG" -p debug
say -t nonsense
say -u no-such-user
say 0
SCANCEL_NAME=$CASE_TAG SCANCEL_STATE=running say; squeue -h -r -j "$J" -o %K | xargs
SCANCEL_NAME=$CASE_TAG say; squeue -h -r -j "$J" -o %K | xargs
