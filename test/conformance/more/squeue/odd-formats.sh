# Unknown fields are complained about and passed over; durations and some titles overflow right-aligned columns.
submit J -H -J odd -t 1-2:03 --mem=2G --wrap true
try squeue -j "$J" -o '%j %% %-5j|%.3l|%3l|%.6R|%6R' | sort
try squeue -j "$J" -O 'name:5|,nosuch,state:.' | sort
try squeue -j "$J" -o %j -O name
try squeue -j "$J" -o %j -l
squeue -h -j "$J" -o %m; squeue -h -j "$J" -o %m --noconvert
