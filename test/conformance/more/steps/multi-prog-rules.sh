# A --multi-prog file sets the task count, * takes the rest, and srun's further arguments are added.
conf() { printf '%s\n' "$@" >conf; }
conf '0-1 echo %t'; try srun -Q -l --multi-prog conf more | sort
conf "1 echo 'a  b'" '* echo rest %o'; try srun -Q -n3 -l --multi-prog conf | sort
conf '0 true'; try srun -Q -n2 --multi-prog conf
conf '0 true' '0-1 true'; try srun -Q -n2 --multi-prog conf
