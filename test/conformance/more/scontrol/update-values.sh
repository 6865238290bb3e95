# What update does with each kind of value, good or bad.
submit J -H -J "$CASE_TAG" -t 10 --wrap true
change() { echo "$*: $(try scontrol update JobId="$J" "${@:2}" | xargs -d'\n') $(fields "$J" "$1")"; }
change TimeLimit TimeLimit-=3
change TimeLimit TimeLimit=-100
change TimeLimit TimeLimit=soon
change TimeLimit TimeL=1:30
change Comment Comment separate
change Comment Comment
change Comment Color=red
change Comment
change NumCPUs NumCPUs=2
change NumNodes NumNodes=2
change NumTasks NumTasks=many
change MinMemoryNode MinMemoryNode=100
change Features Features=fast
change Features Features=nowhere
change ExcNodeList ExcNodeList=node4
change ExcNodeList ExcNodeList=
change Partition Partition=nowhere
change MailType MailUser=me MailType=begin,end
change Requeue Requeue=0
try scontrol update JobName="$CASE_TAG" Comment=by-name; fields "$J" Comment
try scontrol update JobName="$CASE_TAG-2" Comment=by-name
