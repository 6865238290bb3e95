# A step needs a job that runs.
try srun --jobid=60000000 true
submit J -H --wrap true; try srun --jobid="$J" true
try srun
