# Required and excluded nodes are shown sorted and once each. A preferred feature must exist.
held 'ReqNodeList NumNodes' -w node1,node1 --wrap true
held 'ReqNodeList ExcNodeList' -w node3,node1 -x node4,node2,node4 --wrap true
squeue -h -t all -j "$J" -o '%n %x'
held 'Prefer Features' --prefer=fast --wrap true
try sbatch -H --prefer=slow --wrap true
