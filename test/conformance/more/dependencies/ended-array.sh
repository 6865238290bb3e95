# A dependency on an array that has already ended is on all of its elements.
submit A -a 1-2 -o /dev/null --wrap 'exit $((SLURM_ARRAY_TASK_ID - 1))'
wait_done "$A"
submit B -d "afterok:$A" --wrap true
nudge
wait_reason "$B" DependencyNeverSatisfied
squeue -h -j "$B" -o %E | mask
