#!/bin/bash
# Not a job: run it in your shell. It submits three jobs that wait for one another, and prints the last one's output.
set -euo pipefail

prepare=$(sbatch --parsable --job-name=prepare --output=/dev/null --wrap='seq 300 | split -l 100 -d -a 1 - pipeline-part.')

# The array starts only if the job before it succeeded.
count=$(
  sbatch --parsable --job-name=count --dependency="afterok:$prepare" --array=0-2 --output=pipeline-count.%a <<'JOB'
#!/bin/bash
grep --count 7 "pipeline-part.$SLURM_ARRAY_TASK_ID"
JOB
)

sbatch --quiet --wait --job-name=report --dependency="afterok:$count" --output=pipeline-report.out <<'JOB'
#!/bin/bash
awk '{ sum += $1 } END { print sum " of the numbers up to 300 have a 7" }' pipeline-count.*
rm pipeline-part.* pipeline-count.*
JOB
cat pipeline-report.out
