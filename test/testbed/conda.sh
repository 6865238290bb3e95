#!/usr/bin/env bash
# Installs programs from conda-forge, once, and prints the folder that holds them.
# usage: conda.sh NAME PACKAGE...
set -euo pipefail

prefix=${TESTBED_TOOLS:-/var/tmp/sluice-testbed/tools}/$1
shift
mkdir -p "${prefix%/*}"
exec 9>"$prefix.lock"
flock 9
if [[ ! -f $prefix/.packages || $(<"$prefix/.packages") != "$*" ]]; then
  echo "testbed: installing $*" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.packages"
fi
echo "$prefix/bin"
