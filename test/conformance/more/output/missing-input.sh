# A job whose input file is missing fails to launch.
submit J -i missing -o /dev/null --wrap 'touch ran'; wait_acct "$J"; ls
sacct -nP -j "$J" -o JobID,State,ExitCode | ids
fields "$J" 'JobState Reason ExitCode'
