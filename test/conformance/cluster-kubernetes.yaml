# The reference cluster on a Kubernetes test bed of four nodes:
#   sluice cluster create --file cluster-kubernetes.yaml && eval "$(sluice env --cluster test)"
name: test
type: kubernetes
image: testbed/debian:1
strict: true # behave exactly as Slurm: adapt nothing, print no advice
enforce: false # count CPUs and memory, but do not confine tasks
maxArraySize: 1001
defaults:
  memPerCpu: 1000M
nodes:
  - names: node[1-2]
    cpus: 4
    memory: 8000M
    gpus: a100:2
    features: [fast]
  - names: node[3-4]
    cpus: 4
    memory: 8000M
    gpus: a100:2
partitions:
  - name: batch
    default: true
  - name: debug
    nodes: node[1-2]
    maxTime: "30:00"
