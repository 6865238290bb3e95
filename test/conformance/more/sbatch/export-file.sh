# --export-file replaces the environment, and a job's steps learn what --export said.
export ONE=1
printf 'TWO=2\0THREE=a b\0' >variables
job --export-file=variables --wrap 'echo "${ONE-unset} $TWO $THREE"'
job --export=ALL,TWO=2 --wrap 'vars SLURM_EXPORT_ENV'
job --export=ALL --wrap 'vars SLURM_EXPORT_ENV'
