# With --clusters the answer names the cluster.
try sbatch -H -J "$CASE_TAG" -M test --wrap true
sbatch -H -J "$CASE_TAG" -M test --parsable --wrap true | ids
scancel -n "$CASE_TAG"
