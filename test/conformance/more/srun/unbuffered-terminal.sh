# With --unbuffered a task's standard output is a terminal, which changes no bytes.
script which-terminals <<<'for fd in 0 1 2; do [ -t $fd ] && found+=" $fd"; done; echo "terminals:$found"'
srun -u -n2 -l ./which-terminals | sort
srun -u -o shared ./which-terminals
srun -u -o 'task%t' ./which-terminals
files shared task0
printf 'a\r\nb\0\377\n' | srun -u cat | od -c
srun -u seq 100000 | md5sum
