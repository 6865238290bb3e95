# Ways of counting GPUs that disagree.
for o in '-G1 -N2' '-G3 --gpus-per-node=2' '-G1 --gpus-per-node=2' '-G4 --gpus-per-node=1 -N2' '-G3 --gpus-per-task=2' \
  '-G3 --gpus-per-task=1 -n2' '-G1 -c2 --cpus-per-gpu=1' --gpus-per-socket=1 --gres=gpu:a100:x \
  '--ntasks-per-gpu=2 --gpus-per-task=1'; do
  show sbatch -H $o --wrap true
done
