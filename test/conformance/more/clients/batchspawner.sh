# What JupyterHub's batchspawner runs: a script on standard input with a list to export, and the state with the host.
export KEPT=yes DROPPED=yes
submit J -H <<JOB
#!/bin/bash
#SBATCH --output=$PWD/spawner_%j.log
#SBATCH --job-name=spawner-jupyterhub
#SBATCH --chdir=$PWD
#SBATCH --export=KEPT,PATH
#SBATCH --get-user-env=L
#SBATCH --partition=debug
#SBATCH --time=10:00
#SBATCH --mem=200M
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=1
srun $PWD/.bin/vars KEPT DROPPED
$GATE
JOB
squeue -h -j "$J" -o '%T %B'
scontrol release "$J"
wait_started "$J"
squeue -h -j "$J" -o '%T %B' | anynode
cat "spawner_$J.log"
scancel "$J"
wait_done "$J"
try squeue -h -j "$J" -o '%T %B'
