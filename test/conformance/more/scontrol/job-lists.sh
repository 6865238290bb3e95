# Holds take lists and names, and refusals are reported for each job or set of array elements.
submit A -J "$CASE_TAG" --begin=now+1hour --wrap true; submit B -J "$CASE_TAG" --begin=now+1hour --wrap true
submit C -H -a 1-4 --wrap true
reasons() { echo "$(fields "$A" Reason) $(fields "$B" Reason)"; }
try scontrol uhold "$A,$B"; reasons
try scontrol hold Name="$CASE_TAG"; reasons
try scontrol requeue "$A"
try scontrol suspend JobId="$A"
try scontrol requeue "$C" | ids
try scontrol hold "${C}_9" | ids
try scontrol hold abc
scontrol show job "${C}_3" | pick 'ArrayTaskId JobState'
try scontrol show job "${C}_9"
try scontrol notify "$A" hello
scancel "$A"; try scontrol release "$A"
try scontrol wait_job "$A"
