# shellcheck shell=bash
# What the scripts that run cases and clients on sluice share.
sluice=${SLUICE_TEST_COMMANDS:-$("$(dirname "${BASH_SOURCE[0]}")/../../bin/sluice" --command-folder)}/sluice

refuse() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# One case cancels all of the user's jobs, so a real Slurm must be out of reach.
use_test_cluster() {
  local name
  export SLURM_CONF=/dev/null
  eval "$("$sluice" env --cluster test)"
  for name in sacct sacctmgr salloc sbatch scancel scontrol sinfo squeue srun sshare sstat; do
    [[ $(command -v "$name") -ef $sluice ]] || refuse "$name is not the sluice under test"
  done
}

# usage: on_throw_away_cluster CLUSTER_FILE COMMAND...
# The cluster goes when the shell exits.
on_throw_away_cluster() {
  SLUICE_HOME=$(mktemp -d "${TMPDIR:-/tmp}/sluice-conformance.XXXXXX") || exit
  export SLUICE_HOME
  trap '"$sluice" cluster delete --cluster test --force >/dev/null || true; rm -rf "$SLUICE_HOME"' EXIT
  "$sluice" cluster create --file "$1" >/dev/null || exit
  use_test_cluster
  "${@:2}"
}
