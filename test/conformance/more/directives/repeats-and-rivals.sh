# Mail types add up, opposites undo each other, and a typed memory option displaces an inherited one.
held MailType --mail-type=ALL --wrap true
held MailType --mail-type=fail,odd --mail-type=END --wrap true
held Requeue --no-requeue --requeue --wrap true
held Nice --nice --wrap true
held 'StdOut StdErr' -o none -e NONE --wrap true
SBATCH_MEM_PER_CPU=5 held 'MinMemoryNode MinMemoryCPU' --mem=4 --wrap true
for v in 0 no '' yes 1; do SBATCH_NO_REQUEUE=$v held Requeue --wrap true; done
script a.sh <<<'#SBATCH --mem=1G'; try sbatch -H --mem-per-cpu=5 a.sh
