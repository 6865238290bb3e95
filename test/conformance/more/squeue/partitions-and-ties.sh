# -P gives a row for each partition, and held jobs are listed newest first.
submit A -H -J "$CASE_TAG" -p batch,debug --wrap true
submit B -H -J "$CASE_TAG" --wrap true; submit C -H -J "$CASE_TAG" --wrap true
squeue -h -n "$CASE_TAG" -o '%i %P' | ids
echo; squeue -h -P -j "$A" -o '%i %P' | ids
echo; squeue -h -j "$B;test" -M test -t pd,cf -o %i | ids
