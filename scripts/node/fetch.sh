#!/usr/bin/env bash
# Unpacks a node's system under DIR: containerd, runc and systemd, and a kernel with its modules. It also unpacks musl.
#
# Usage: fetch.sh DIR
set -euo pipefail

readonly KERNEL=linux-image-6.18.15+deb13-cloud-amd64

say() { printf '[node] %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }

dir=${1:?usage: fetch.sh DIR}
scripts=$(dirname "$0")/..
# shellcheck source=scripts/debian.sh
source "$scripts/debian.sh"

if [[ ! -e $dir/node ]]; then
  "$scripts/images/system.sh" "$dir/node" containerd containernetworking-plugins e2fsprogs iproute2 jq kmod \
    liblzma5 mount systemd
fi
if [[ ! -e $dir/node-kernel ]]; then
  download trixie-backports "$KERNEL"
  keep "$work/unpacked" node-kernel
fi
if [[ ! -e $dir/musl ]]; then
  download trixie musl musl-dev
  keep "$work/unpacked/usr/lib/x86_64-linux-musl" musl
fi
