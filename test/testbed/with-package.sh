#!/usr/bin/env bash
# Runs a command, as root, as if a Debian package were installed. No other process sees its files.
# What the package depends on must really be installed.
# usage: with-package.sh PACKAGE COMMAND...
set -euo pipefail

package=$1
shift
root=${TESTBED_TOOLS:-/var/tmp/sluice-testbed/tools}/$package
mkdir -p "${root%/*}"
(
  flock 9
  [[ -d $root ]] && exit
  draft=$(mktemp -d "$root.XXXXXX")
  trap 'rm -rf "$draft"' EXIT
  cd "$draft"
  apt-get -qq -o APT::Sandbox::User=root download "$package"
  dpkg --extract ./*.deb files
  mv files "$root"
) 9>"$root.lock" >&2

# /etc is left as it is, since an overlay would hide what is mounted in it, such as /etc/hosts.
# shellcheck disable=SC2016 # The inner shell expands these.
exec unshare --mount bash -ec '
  for folder in /usr/share /usr/lib /usr/bin /etc/profile.d; do
    [[ ! -d $0$folder ]] || mount -t overlay overlay -o "lowerdir=$0$folder:$folder" "$folder"
  done
  exec "$@"' "$root" "$@"
