#!/usr/bin/env bash
# The test bed pulls nothing, so this builds a stand-in for Bun's stock image, with its name and layout, and loads it
# on every running node that lacks it. The bed must be up.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
bed=$here/kubernetes.sh
home=$(readlink -m "${TESTBED_DIR:-/var/tmp/sluice-testbed}")/kubernetes
bun=$("$here/../../bin/bun" --print process.execPath)
image=oven/bun:$("$bun" --version)
archive=$home/images/${image//[\/:]/-}.tar

# As in the stock image, Debian lies underneath, and the default user is root, in a folder of the user `bun`.
build() {
  local work=$archive.work
  rm -rf "$work"
  mkdir -p "$work"/root/{usr/local/bin,home/bun/app}
  tar -C "$work" -xf "$home/images/debian.tar" debian.tar
  cp "$bun" "$work/root/usr/local/bin/bun"
  ln -s /usr/local/bin/bun "$work/root/usr/local/bin/bunx"
  chown -R 1000:1000 "$work/root/home/bun"
  chmod 700 "$work/root/home/bun"
  tar -C "$work/root" -cf "$work/bun.tar" usr home
  (
    cd "$work"
    set -- debian.tar bun.tar
    sha256sum "$@" | jq -Rn --arg arch "$(dpkg --print-architecture)" '{
      os: "linux", architecture: $arch,
      config: {Cmd: ["/usr/local/bin/bun"], WorkingDir: "/home/bun/app",
        Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]},
      rootfs: {type: "layers", diff_ids: [inputs | "sha256:" + .[:64]]}}' >config.json
    jq -n --arg image "$image" '[{Config: "config.json", Layers: $ARGS.positional, RepoTags: [$image]}]' \
      --args "$@" >manifest.json
    tar -cf image.tar manifest.json config.json "$@"
  )
  mv "$work/image.tar" "$archive"
  rm -rf "$work"
}

is_loaded() {
  local file node images
  for file in "$home"/cluster/node*.pid; do
    node=${file##*/node}
    # A node that is stopped does not answer.
    images=$("$bed" exec-node "${node%.pid}" ctr -n k8s.io images ls --quiet 2>/dev/null) || continue
    [[ $images == *"/$image"* ]] || return 1
  done
}

[[ -d $home/cluster ]] || {
  echo "testbed: the cluster is not up: run $bed up" >&2
  exit 1
}
umask 022
exec 9>"$archive.lock"
flock 9
[[ -f $archive ]] || build
is_loaded || "$bed" load "$archive"
