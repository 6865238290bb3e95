# Not strict, unlike the reference cluster, which holds a requeued job for two minutes as Slurm does.
name: test
nodes:
  - names: node[1-4]
    cpus: 4
    memory: 8000M
