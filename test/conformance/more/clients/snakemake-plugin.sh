# What Snakemake's Slurm plugin runs: account checks, both ways to submit and to poll, and its efficiency report.
accounts
scontrol show config | grep -E '^(MinJobAge|MaxArraySize) '
scontrol show partition | grep -oE '(PartitionName|MaxTime|Default|MaxNodes|MaxCPUsPerNode|MaxMemPerNode|TotalCPUs)=\S+' | xargs
sacctmgr -n -s list user "$ME" format=account%256 | awk '/proj[12]/ { print length, $1 }' | sort
sshare -U --format Account%256 --noheader | awk '/proj[12]/ { print length, index($0, $1), $1 }' | sort
common=(--job-name "$CASE_TAG" --output "$PWD/%j.log" --export=ALL --comment rule_a -D "$PWD" -A proj1 -p batch -t 5)
submit J "${common[@]}" -C fast --qos normal --mem 100 --nodes=1 --ntasks=1 --cpus-per-task=2 --exclude node2 \
  --wrap='srun -n1 --cpu-bind=q --cpus-per-task=2 vars SLURM_CPUS_PER_TASK'
submit K "${common[@]}" --mem-per-cpu 100 --ntasks-per-gpu=1 --gpus=1 --exclude 'node[1-3]' /dev/stdin <<<$'#!/bin/sh\nexit 1'
wait_acct "$J" "$K"
grep -v 'support for cpu binding' "$J.log"
sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State \
  --starttime "$(date -d '2 days ago' +%Y-%m-%dT%H:00)" --endtime now --name "$CASE_TAG" | ids
squeue --format='%i|%T' --states=all --noheader --name "$CASE_TAG" | ids | sort
sacct -nu "$ME" -o Account%256 | awk '/proj1/ { print length, $1 }' | sort -u
sacct -j "$K" -n -X -o nodelist%-256 | awk '{ print length, index($0, $1), $1 }'
sacct -j "$J.0" --format=Reason --noheader | cat -A
sacct --name="$CASE_TAG" --parsable2 --noheader \
  --format=JobID,JobName,Comment,Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem | ids |
  sed -E 's/\|[0-9:]{8}\|[0-9:.]+\|/|<ELAPSED>|<CPU>|/; s/\|([0-9.]+[KM]|0)\|$/|<RSS>|/'
try scancel "$J" "$K"
