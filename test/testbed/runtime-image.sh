#!/usr/bin/env bash
# Gives the Kubernetes bed a stand-in for Bun's stock image, with its name and layout.
set -euo pipefail
# shellcheck source=test/testbed/image.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/image.sh"

bun=$("$here/../../bin/bun" --print process.execPath)

# As in the stock image, Debian lies underneath, and the default user is root, in a folder of the user `bun`.
add_bun() {
  mkdir -p "$1"/{usr/local/bin,home/bun/app}
  cp "$bun" "$1/usr/local/bin/bun"
  ln -s /usr/local/bin/bun "$1/usr/local/bin/bunx"
  chown -R 1000:1000 "$1/home/bun"
  chmod 700 "$1/home/bun"
}

provide_image "oven/bun:$("$bun" --version)" add_bun '{"Cmd": ["/usr/local/bin/bun"], "WorkingDir": "/home/bun/app"}'
