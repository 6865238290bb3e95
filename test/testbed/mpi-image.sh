#!/usr/bin/env bash
# Gives the Kubernetes bed testbed/mpi:1, which has this machine's MPICH and Open MPI, and a program built with each:
# allreduce.mpich and allreduce.openmpi.
set -euo pipefail
# shellcheck source=test/testbed/image.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/image.sh"

# copy_into ROOT [TAR-OPTION] <PATHS
copy_into() {
  sed -E 's#^/lib/#/usr/lib/#; s#^/##' | sort -u | tar -C / -c --no-recursion "${@:2}" -T - | tar -C "$1" -x
}

add_mpi() {
  local root=$1 flavour files
  mkdir -p "$root/usr/local/bin"
  for flavour in mpich openmpi; do
    "mpicc.$flavour" -o "$root/usr/local/bin/allreduce.$flavour" "$here/../support/allreduce.c"
  done
  # Both load plugins at run time, so their packages are copied whole, with every library that those name.
  files=$(dpkg-query -L mpich libmpich12 libucx0 openmpi-bin openmpi-common libopenmpi3 libpmix2 |
    grep -E '^/(usr|etc)/' | grep -Ev '^/usr/share/(doc|man|lintian)')
  copy_into "$root" <<<"$files"
  grep -E '/bin/|\.so' <<<"$files" | { xargs ldd 2>/dev/null || true; } | awk '$3 ~ /^\// { print $3 }' |
    copy_into "$root" --dereference
  # Open MPI's mpirun insists on finding this, though in a job it uses srun.
  ln -s /usr/bin/false "$root/usr/local/bin/ssh"
}

provide_image testbed/mpi:1 add_mpi '{"Cmd": ["/bin/bash"]}'
