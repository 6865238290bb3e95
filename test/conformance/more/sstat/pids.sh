# --pidformat lists a step's processes.
script task <<<'echo $$ >new; mv new pid; exec sleep 100'
submit J --wrap 'srun ./task'
wait_file pid
sstat -i -P -j "$J" | sed "s/|$(cat pid)\$/|<PID>/" | ids | anynode
