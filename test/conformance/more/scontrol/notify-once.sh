# A message for an allocation is printed by salloc alone, even while a step runs.
script notifies <<<'scontrol notify "$SLURM_JOB_ID" hello; until grep -q hello said; do sleep 0.1; done'
salloc srun ./notifies 2>said
grep hello said
