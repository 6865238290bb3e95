# What adding, changing and deleting say, and the question that is asked without -i.
a=t${CASE_TAG: -6}; a=${a,,}
cleanup() { sacctmgr -i delete account "$a"; }
say() { echo "\$ $*"; try sacctmgr "$@"; }
{
  say add account "$a" <<<n
  say add account "$a" Description='Big Thing' MaxJobs=3 GrpTRES=mem=2048,cpu=4 MaxWall=90 <<<y
  say -i add account "$a"
  say show account "$a" withassoc format=Account,Descr%-8,ParentName,MaxJobs,GrpTRES%20,MaxWall
  say -i modify account "$a" set Organization=Lab MaxJobs=-1 GrpTRES=cpu=-1
  say -nP show assoc account="$a" format=MaxJobs,GrpTRES
  say -i modify account "$a" set Color=red
  say -i modify account "$a"
  say -i modify account "$a-2" set MaxJobs=1
  say -i add account "$a-2" parent="$a-3"
  say show account format=Color
  say -i delete account
  say -i delete account root
  say -i delete account "$a"
  say -i delete account "$a"
} | sed "s/$a/ACCOUNT/g"
