# An account that is given only a description is shown with its parent.
echo n | sacctmgr add account proposed Description=text
