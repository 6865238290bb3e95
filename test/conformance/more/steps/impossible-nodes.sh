# Steps that ask for nodes which the job cannot give.
script a.sh <<'S'
for args in -N3 '-N2 -r1' '-r1 -w node1' '-w node4' '-x node[1-2]' '-m arbitrary -w node1,node2 -n3'; do
  srun $args true; echo "status $?"
done
S
try salloc -Q -w 'node[1-2]' -N2 ./a.sh
