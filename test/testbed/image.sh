# shellcheck shell=bash
# For the scripts that add an image to the Kubernetes bed, which pulls nothing and must be up.

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
bed=$here/kubernetes.sh
home=$(readlink -m "${TESTBED_DIR:-/var/tmp/sluice-testbed}")/kubernetes

# build_image IMAGE ARCHIVE FILL CONFIG_JSON
build_image() {
  local image=$1 archive=$2 fill=$3 config=$4 work=$2.work
  rm -rf "$work"
  mkdir -p "$work/root"
  tar -C "$work" -xf "$home/images/debian.tar" debian.tar
  "$fill" "$work/root"
  tar -C "$work/root" -cf "$work/top.tar" .
  (
    cd "$work" || exit
    set -- debian.tar top.tar
    sha256sum "$@" | jq -Rn --argjson config "$config" --arg arch "$(dpkg --print-architecture)" '{
      os: "linux", architecture: $arch,
      config: ({Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]} + $config),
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
    [[ $images == *"/$1"* ]] || return 1
  done
}

# provide_image IMAGE FILL CONFIG_JSON: builds it once, from the bed's Debian and what `FILL ROOT` puts on top, and
# loads it on every running node that lacks it.
provide_image() {
  local archive=$home/images/${1//[\/:]/-}.tar
  [[ -d $home/cluster ]] || {
    echo "testbed: the cluster is not up: run $bed up" >&2
    exit 1
  }
  umask 022
  exec 9>"$archive.lock"
  flock 9
  [[ -f $archive ]] || build_image "$1" "$archive" "$2" "$3"
  is_loaded "$1" || "$bed" load "$archive"
}
