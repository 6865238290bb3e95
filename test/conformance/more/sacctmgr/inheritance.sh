# Limits and QOS lists pass down the tree of accounts; group limits do not.
top=$CASE_TAG-top kid=$CASE_TAG-kid qos=$CASE_TAG-q
cleanup() { sacctmgr -i delete user daemon; sacctmgr -i delete account "$kid"; sacctmgr -i delete account "$top"; sacctmgr -i delete qos "$qos"; }
list() { sacctmgr -nP show assoc account="$top,$kid" "$@" format=Account,User,GrpJobs,MaxJobs,MaxTRES,QOS | sed -E "s/$qos,normal/normal,$qos/" | mask; }
{
  sacctmgr -i add qos "$qos"
  sacctmgr -i add account "$top" GrpJobs=9 MaxJobs=5 MaxTRES=cpu=8,node=2
  sacctmgr -i add account "$kid" Parent="$top" MaxTRES=cpu=4
  sacctmgr -i add user daemon Account="$kid" MaxJobs=1
  sacctmgr -i modify account "$top" set QOS+="$qos"
  sacctmgr -i modify user daemon set QOS-=normal
} >/dev/null
list tree
status sacctmgr -i add user daemon DefaultAccount="$top"
sacctmgr -nP show user daemon format=DefaultAccount | mask
status sacctmgr -i modify user daemon set DefaultAccount=root
status sacctmgr -i delete qos "$qos"
list
