# Long index lists are cut short, named elements are shown together, and a changed element stays folded.
submit A -H -a 1,2,4,7,11,16%3 --wrap true
SLURM_BITSTR_LEN=12 squeue -h -j "$A" -o '%i %K' | ids
squeue -h -j "${A}_4,${A}_7" -o %i | ids
scontrol update "JobId=${A}_4" Comment=changed
squeue -h -j "$A" -o %i | ids
squeue -h -j "$A" --array-unique -S i -o '%i %k' | ids
