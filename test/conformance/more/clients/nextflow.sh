# What Nextflow runs: a script in a file or on standard input, an array, and squeue's two columns.
accounts
script job.sh <<JOB
#SBATCH -J $CASE_TAG
#SBATCH -o $PWD/.command.log
#SBATCH --no-requeue
#SBATCH --signal B:USR2@30
#SBATCH -c 2
#SBATCH -t 00:10:00
#SBATCH --mem 512M
#SBATCH -p debug
#SBATCH -A proj1
$GATE
JOB
known J "$(sbatch job.sh | sed -nE 's/^Submitted batch job ([0-9]+)$/\1/p')"
known A "$(sbatch -H --array 0-2 <job.sh | sed -nE 's/^Submitted batch job ([0-9]+)$/\1/p')"
wait_started "$J"
fields "$J" 'Requeue NumCPUs TimeLimit MinMemoryNode'
poll() { squeue --noheader -o '%i %t' -t all "$@" | ids | grep -E '^<[JA]>' | sort; }
poll -p debug -u "$ME"
try scancel "$J" "$A"
wait_done "$J" "$A"
poll -u "$ME"
