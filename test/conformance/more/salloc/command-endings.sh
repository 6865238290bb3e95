# salloc's status when a signal ends its command, and where it looks for that command.
for signal in TERM KILL; do status salloc bash -c "kill -$signal \$\$"; done
try salloc no-such-command
echo 'vars SLURM_MEM_PER_CPU' >here; chmod +x here; try salloc here
