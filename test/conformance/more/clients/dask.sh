# What dask-jobqueue runs: short directives with %J in the file names, then scancel.
accounts
script job.sh <<JOB
#SBATCH -J dask-worker
#SBATCH -e dask-worker-%J.err
#SBATCH -o dask-worker-%J.out
#SBATCH -p debug
#SBATCH -A proj1
#SBATCH -n 1
#SBATCH --cpus-per-task=2
#SBATCH --mem=954M
#SBATCH -t 00:30:00
echo out; echo err >&2
$GATE
JOB
known J "$(sbatch job.sh | grep -oE '[0-9]+' | head -n 1)"
wait_started "$J"
fields "$J" 'JobName Partition Account NumCPUs MinMemoryNode TimeLimit'
cat "dask-worker-$J.out" "dask-worker-$J.err"
try scancel "$J"
outcome "$J"
