# More option values that cannot be read, or that contradict each other.
for o in '-N 3-2' '-N 2-x' --mem=1.5G --mem-per-cpu=1GiB --time=1:2:3:4 --tasks-per-node=0 --exclusive=maybe '-m plane' \
  '-m arbitrary' --mail-type=SOON --signal=USR1@70000 --hint=fast --gres-flags=odd --priority=-3 --deadline=25:00 \
  '--begin=now+100 --deadline=now+10' '-N1 -w node[1-2]' '-w ./missing' --export-file=missing '-Q -v' '-M nowhere' \
  --hold=1 --me=1 -y; do
  show sbatch -H $o --wrap true
done
