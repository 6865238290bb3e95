# -d adds what a job has on each node, and show step lists its steps.
# tags: exclusive
submit J -w 'node[1-2]' -N2 -n3 --gres=gpu:1 --wrap "srun -J inner -n2 --mem=100 sh -c '$GATE'"; wait_started "$J"
scontrol -d show job "$J" | grep -E 'DerivedExitCode|JOB_GRES|CPU_IDs'
scontrol show step "$J.0" | pick 'StepId State Partition NodeList Nodes Tasks Name'
scontrol -o show step "$J" | cut -d' ' -f1 | mask
try scontrol show step "$J.5" | sed "s/ $J\./ <J>./"
scontrol -d show node node1 | pick GresUsed
open_gate; wait_done "$J"
