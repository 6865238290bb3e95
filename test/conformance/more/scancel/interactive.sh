# -i asks about each job until it gets a yes or a no.
submit A -H -J "$CASE_TAG" --wrap true; submit B -H -J "$CASE_TAG" --wrap true
{ printf '%s\n' what no yes | scancel -i "$A" "$B"; echo; } | sed "s/=$A /=<A> /g; s/=$B /=<B> /g" | mask
squeue -h -t all -j "$A,$B" -S i -o '%i %T' | ids
