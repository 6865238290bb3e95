# Without a command, scontrol reads commands until quit, and fails if any of them did.
printf '%s\n' 'show hostnames a[1-2]' '!!' '' nonsense 'show hostlist b1,b2' quit 'show hostnames never' | scontrol 2>errors
echo "exit $?"; cat errors
