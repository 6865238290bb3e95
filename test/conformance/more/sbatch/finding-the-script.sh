# A script is also looked for along PATH, and may be named as /dev/stdin.
script .bin/on-path.sh <<<true
held 'JobName Command' on-path.sh
held 'JobName Command' /dev/stdin <.bin/on-path.sh
printf '#!/bin/sh\ntrue\0\n' >nul.sh; show sbatch nul.sh
