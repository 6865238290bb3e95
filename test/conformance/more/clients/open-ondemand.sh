# What Open OnDemand runs, with -M as for a configured cluster. "|" stands for the byte US, and "~" for RS.
# tags: exclusive
accounts
US=$'\x1f' RS=$'\x1e'
plain() { tr "$US$RS" '|~' | anyuser | sed "s/\\b$(id -gn)\\b/<USER>/g" | ids; }
# Two lines become a line of "title=value" for each field.
upright() { awk -F "$US" 'NR == 1 { split($0, title) } NR == 2 { for (i = 1; i <= NF; i++) print title[i] "=" $i }'; }
# It also asks for ExcNodes, which Slurm 22.05 does not have.
fields=(Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency Feature ArrayJobID GroupName
  GroupID OverSubscribe Sockets JobArrayID Cores Name Threads Comment ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed
  ReqNodes NodeList Command Contiguous QOS Partition PriorityLong Reason StartTime StateCompact State UserName UserID
  Reservation SubmitTime WCKey Licenses CoreSpec Nice SchedNodes SCT WorkDir tres-alloc tres-per-node)
queue() { squeue --all --states=all --noconvert -O "$(printf "%s:$US," "${fields[@]}")" "$@" -M test; }

script job.sh <<<"$GATE"
answer=$(sbatch -H --no-requeue -D "$PWD" --mail-user nobody --mail-type NONE -J app -i /dev/null -o out -e err -p debug \
  --begin 2020-01-01T00:00:00 -A proj1 -t 00:10:00 --qos normal -n 2 --export NONE --parsable -M test <job.sh)
known J "${answer%%;*}"
echo "$answer" | ids
queue -u "$ME" -j "$J" | head -n 1
queue -u "$ME" -j "$J" | tail -n +2 | upright |
  sed -E "s/^((ARRAY_)?JOB_?ID=)/\\1@/; s/^(UID|GROUP)=[0-9]+\$/\\1=<NUMBER>/" | plain
queue -j 99999999 2>&1 | grep -o 'Invalid job id specified'

sinfo '-aho %F/%C' -M test
sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong -M test | awk '{ print length, $2, $3, $4 }' | sort -u
sinfo -ho "$RS%c$US%n$US%f" -M test | cut -d "$US" -f 1,3 | plain
scontrol show part -o -M test | grep -cvE '^(\S+=\S+ ?)+$'
sacctmgr -nP show users withassoc format=account,qos where user="$ME" cluster=test | grep '^proj[12]|' | sort

try scontrol release "$J" -M test
wait_started "$J"
try scancel "$J" -M test
wait_acct "$J"
sacct -P --delimiter "$US" -n --units G --allocations --state CA -j "$J" -S 2020-01-01 -E now -M test \
  -o User,Group,JobId,JobName,Elapsed,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,TotalCPU,MaxRSS,Partition,Submit,Start,End,ReqTRES |
  awk -F "$US" -v OFS="$US" '{ $3 = "@" $3; $5 = $11 = "<SPAN>"; print }' | plain
