# A step may take some or none of its job's GPUs, and bind its tasks to them.
# tags: exclusive
batch -N1 -n2 --gres=gpu:2 <<'S'
for args in --gres=gpu:1 --gres=none --gpus-per-task=1 --gpu-bind=map_gpu:1,0 --gres=gpu:3; do
  echo "$args"; srun -l $args vars CUDA_VISIBLE_DEVICES 2>&1 | sort
done
S
