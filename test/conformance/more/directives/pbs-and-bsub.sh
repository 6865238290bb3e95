# #PBS and #BSUB lines are read too, after the #SBATCH ones, unless --ignore-pbs is given.
script pbs.sh <<'S'
#PBS -N pbs -q debug -m abe -M me -j oe -V
#SBATCH -J own
true
#PBS -l nodes=2:ppn=2,walltime=00:20:00,mem=2gb
S
held 'JobName Partition TimeLimit NumTasks MinMemoryNode MailUser MailType' pbs.sh
held 'JobName Partition' --ignore-pbs pbs.sh
held 'JobName' -J cli pbs.sh
script bsub.sh <<<'#BSUB -J bsub -n 2,4 -W 30 -o out -q debug'
held 'JobName Partition TimeLimit NumTasks StdOut' bsub.sh
