# A step deals its tasks out in turns, to the nodes that still have a CPU.
# tags: exclusive
script a.sh <<'S'
for args in -n5 '-m cyclic' '-m plane=2' '-O -n10' '-N2 -n4'; do
  echo "$args: $(srun $args printenv SLURM_GTIDS | sort -u | xargs)"
done
S
salloc -Q -N3 -n7 ./a.sh
