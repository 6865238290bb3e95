# A partition keeps a row when no node passes the filters, and a drained node still counts as idle.
# tags: exclusive
cleanup() { scontrol update NodeName=node4 State=RESUME; }
scontrol update NodeName=node4 State=DRAIN Reason=test
for states in idle drain 'idle&drain' down; do echo "$states:"; sinfo -h -t "$states"; done
sinfo -n node3; sinfo -N -t down; sinfo -o '%D %C %F'; sinfo -o '%5P|%.3N|%2t|' -S -P,N; sinfo -T
scontrol update NodeName=node4 State=RESUME; until_true prints idle sinfo -h -n node4 -p batch -o %t
