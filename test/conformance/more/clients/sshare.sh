# sshare lists the tree of accounts, indented by what it shows of it. Usage is left out: it depends on the priority plugin.
# tags: exclusive
accounts
cleanup() { sacctmgr -i delete user daemon; sacctmgr -i delete account "sub$CASE_TAG"; }
{
  sacctmgr -i add account "sub$CASE_TAG" parent=proj1 fairshare=5
  sacctmgr -i add user daemon account="sub$CASE_TAG" partition=debug fairshare=parent
} >/dev/null
shares() { sshare "$@" | mask | anyuser; }
until_true eval 'sshare -a | grep -q daemon'
sshare -A nosuch
sshare -A nosuch -l -m
shares -P -o account,user,rawshares -A proj1,proj2
shares -P -o account,user,rawshares -A proj1,proj2 -U
shares -p -o account,user,partition,rawsh,cluster -A "proj1,sub$CASE_TAG" -u daemon
shares -nP -o account,user -A "sub$CASE_TAG" -a -M test
show sshare -o nosuch
sshare -e
