#!/usr/bin/env bash
# Runs a command in a network namespace of its own, because MPI launchers and ranks listen on every interface.
# usage: loopback-only.sh COMMAND...
set -euo pipefail

ip=$(PATH=$PATH:/usr/sbin:/sbin command -v ip) || { echo 'loopback-only.sh: ip is missing: install iproute2' >&2; exit 2; }
# Name lookups that ask for "configured addresses only" do not count 127.0.0.1 as one.
set_up="$ip link set lo up && $ip address add 127.0.0.2/8 dev lo"
# Left to themselves, the MPI libraries pass over the loopback interface.
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo UCX_NET_DEVICES=lo

as_user=() drop_capabilities=()
if ((EUID != 0)); then
  as_user=(--user --map-current-user --keep-caps)
  drop_capabilities=(setpriv --inh-caps=-all --ambient-caps=-all)
fi
exec unshare --net "${as_user[@]}" bash -c "$set_up && exec \"\$@\"" loopback-only "${drop_capabilities[@]}" "$@"
