#!/usr/bin/env bash
# Unpacks what the QEMU guest needs under DIR, from the Debian mirror that this machine's apt uses or DEBIAN_MIRROR.
# Nothing is installed. QEMU and virtiofsd come with their own C library, so the machine's release doesn't matter.
#
# Usage: fetch.sh DIR KERNEL...    where KERNEL is 6.16, 6.18 or 7.3
set -euo pipefail

declare -rA KERNELS=(
  [6.16]=linux-image-6.16.12+deb13-cloud-amd64
  [6.18]=linux-image-6.18.15+deb13-cloud-amd64
  [7.3]=linux-binary-7.3.4+deb13-cloud-amd64
)

say() { printf '[guest] %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }

[[ $# -ge 2 ]] || die "usage: fetch.sh DIR KERNEL... (${!KERNELS[*]})"
[[ $(uname -m) == x86_64 ]] || die "the guest runs this machine's JDK, so it needs an x86-64 machine"
mkdir -p "$1"
dir=$(cd "$1" && pwd -P)
shift
# shellcheck source=scripts/debian.sh
source "$(dirname "$0")/../debian.sh"

for kernel in "$@"; do
  [[ -v KERNELS[$kernel] ]] || die "unknown kernel '$kernel'; use one of: ${!KERNELS[*]}"
  if [[ ! -e $dir/linux-$kernel ]]; then
    download trixie-backports "${KERNELS[$kernel]}"
    keep "$(find "$work/unpacked" -type f -name 'vmlinuz*' -print -quit)" "linux-$kernel"
  fi
done

# The guest's JVM loads these beside this machine's C library, so they come from the oldest release with libbpf 1.4.
if [[ ! -e $dir/libbpf ]]; then
  download bookworm-backports libbpf1
  keep "$work/unpacked/usr/lib/x86_64-linux-gnu" libbpf
fi
if [[ ! -e $dir/libelf ]]; then
  download bookworm libelf1
  keep "$work/unpacked/usr/lib/x86_64-linux-gnu" libelf
fi

if [[ ! -e $dir/emulator ]]; then
  say "fetching QEMU, virtiofsd and busybox from Debian's trixie"
  use_suite trixie
  private_apt install --download-only --yes --no-install-recommends qemu-system-x86 virtiofsd busybox-static ||
    die "could not fetch QEMU"
  unpack
  keep "$work/unpacked/usr" emulator
fi
