# sstat explains why it has no row, and succeeds all the same.
submit P -H --wrap true; submit R --wrap "$GATE"; wait_started "$R"
try sstat -n -o JobID -j "$P"
try sstat -n -o JobID -j 60000000
try sstat -n -o JobID -j "$R"
try sstat -n -o JobID -j "$R.5"
try sstat
