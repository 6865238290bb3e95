# What sacct says about options that it cannot read.
show sacct -j abc; show sacct -j 1.x; show sacct -s nosuch; show sacct -s cg; show sacct -S nosuch
show sacct -S 2001-01-02 -E 2001-01-01; show sacct -u no-such-user; show sacct -i x; show sacct --units=X
show sacct -z; show sacct stray; show sacct -c; show sacct -B
