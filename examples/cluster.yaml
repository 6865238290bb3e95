# Four virtual nodes on this machine. Their sizes are what jobs are scheduled by, and may exceed the real ones.
name: demo
type: local
nodes:
  - names: node[1-4]
    cpus: 2
    memory: 4G
partitions:
  - name: compute
    default: true
