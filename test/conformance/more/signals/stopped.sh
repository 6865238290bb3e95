# A job that is sent STOP shows as STOPPED until CONT. One that has ended cannot be suspended.
submit J --wrap "$GATE"
wait_started "$J"
scancel -f -s STOP "$J"
wait_state "$J" STOPPED
squeue -h -j "$J" -t ST -o '%T %t %r'
squeue -h -j "$J" -t R -o %T
fields "$J" JobState
scancel -f -s CONT "$J"
wait_state "$J" RUNNING
open_gate
wait_done "$J"
try scontrol suspend "$J"
try scontrol resume "$J"
