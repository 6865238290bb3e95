# Units, abbreviated field names, formats that add up, and values that are never cut.
submit J -H -J units --mem=1536 -t 5 --wrap true; until_true prints units sacct -nP -j "$J" -o JobName
for units in --units=K --units=g --noconvert -X; do sacct -nP -j "$J" $units -o ReqMem,ReqTRES; done
sacct -j "$J" -o jobn,time -o stat,Elapsed%4,End%4 | sed 's/$/|/'
sacct -P -j "$J" -o Reason -b | cut -d'|' -f1,3-
scancel "$J"; wait_acct "$J"; sacct -nP -j "$J" -o Start,Eligible,AllocNodes,NNodes,AllocTRES
