# Keywords may be cut short and written in any letter case; wrong ones and wrong counts are refused.
scontrol -o SHO Part debug | pick 'PartitionName MaxTime'
scontrol show partitionname=debug | pick PartitionName
scontrol sho hostn='a[1-2]'
show scontrol sh part
show scontrol show
show scontrol show nonsense
show scontrol show job 1 2
show scontrol show job abc
show scontrol hold
show scontrol write nonsense
show scontrol update Color=red
show scontrol -Q show node node9
show scontrol show reservation
show scontrol show res nightly
show scontrol show licenses
printf 'n1\nn2 n5\nn3,n4\n' >hosts; scontrol show hostlist "$PWD/hosts"; scontrol show hostlistsorted "$PWD/hosts"
