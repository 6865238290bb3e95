# A backslash makes the next character plain, and the words of all directives form one command line.
name() { script a.sh; submit J -H a.sh; squeue -h -j "$J" -o '[%j] %l'; }
name <<<'#SBATCH -J a\#b\\c\"d'
name <<<'#SBATCH-J glued'
name <<<$'#SBATCH -J\n#SBATCH below'
name <<<$'#SBATCH -J continued \\\n#SBATCH -t 5'
script a.sh <<<'#SBATCH -J a\ b'; try sbatch -H a.sh
script a.sh <<<'#SBATCH -J "open'; try sbatch -H ./a.sh
