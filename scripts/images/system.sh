#!/usr/bin/env bash
# Lays an image's system files in DIR, from the current packages of Debian 13: glibc, what the JVM and the launcher
# need, busybox, and any more that are named, each with what it depends on.
#
# Usage: system.sh DIR [PACKAGE...]
set -euo pipefail
umask 022

say() { printf '[images] %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }

[[ $# -ge 1 ]] || die "usage: system.sh DIR [PACKAGE...]"
[[ $(uname -m) == x86_64 ]] || die "the images hold this machine's JDK and are for x86-64, so they need such a machine"
dir=$(dirname "$1")
name=$(basename "$1")
shift
# shellcheck source=scripts/debian.sh
source "$(dirname "$0")/../debian.sh"

say "fetching the $name files from Debian's trixie"
use_suite trixie
private_apt install --download-only --yes --no-install-recommends \
  base-files bash busybox libc-bin libstdc++6 zlib1g "$@" || die "could not fetch the packages"
unpack
root=$work/unpacked

# Vulnerability scanners look here in an image that has no dpkg.
mkdir -p "$root/var/lib/dpkg/status.d"
for deb in "$work"/cache/archives/*.deb; do
  dpkg-deb --field "$deb" >"$root/var/lib/dpkg/status.d/$(dpkg-deb --field "$deb" Package)"
done

rm -rf "$root"/usr/share/{info,lintian,locale,man} "$root"/usr/lib/*/gconv
find "$root/usr/share/doc" -type f ! -name copyright -delete

for applet in $("$root/usr/lib64/ld-linux-x86-64.so.2" --library-path "$root/usr/lib/x86_64-linux-gnu" \
  "$root/usr/bin/busybox" --list); do
  [[ -e $root/usr/bin/$applet || -e $root/usr/sbin/$applet ]] || ln -s busybox "$root/usr/bin/$applet"
done
printf '%s\n' root:x:0:0:root:/root:/bin/sh berth:x:65532:65532:berth:/tmp:/bin/sh >"$root/etc/passwd"
printf '%s\n' root:x:0: berth:x:65532: >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
chmod 1777 "$root/tmp"

# NVIDIA's toolkit adds the driver's libraries to the loader's cache, but only in an image that has one.
"$root/usr/sbin/ldconfig" -r "$root"
rm -f "$root/var/cache/ldconfig/aux-cache"

mkdir -p "$dir"
rm -rf "${dir:?}/$name"
keep "$root" "$name"
