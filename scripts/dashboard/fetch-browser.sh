#!/usr/bin/env bash
# Unpacks Debian's headless Chromium under DIR, and writes DIR/chromium, which starts it. Nothing is installed, and
# no root is needed. It runs on this machine's C library, so it comes from Debian's oldest supported release.
#
# Usage: fetch-browser.sh DIR
set -euo pipefail

say() { printf '[browser] %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }

[[ $# -eq 1 ]] || die "usage: fetch-browser.sh DIR"
[[ ! -x $1/chromium ]] || exit 0
[[ $(uname -m) == x86_64 ]] || die "only x86-64 is fetched; set BERTH_BROWSER to the path of a Chromium"
mkdir -p "$1"
dir=$(cd "$1" && pwd -P)
# shellcheck source=scripts/debian.sh
source "$(dirname "$0")/../debian.sh"

say "fetching Chromium from Debian's bookworm"
use_suite bookworm
private_apt install --download-only --yes --no-install-recommends chromium-headless-shell fonts-dejavu-core ||
  die "could not fetch Chromium"
rm -f "$work"/cache/archives/{libc6,libgcc-s1,libstdc++6}_*.deb
unpack
keep "$work/unpacked" root

cat >"$dir/fonts.conf" <<'END'
<fontconfig>
  <dir prefix="relative">root/usr/share/fonts</dir>
  <cachedir prefix="xdg">berth/fontconfig</cachedir>
</fontconfig>
END
cat >"$work/chromium" <<'END'
#!/bin/sh
here=$(dirname "$0")
libraries=$here/root/usr/lib/x86_64-linux-gnu
export FONTCONFIG_FILE="$here/fonts.conf"
export LD_LIBRARY_PATH="$libraries:$libraries/pulseaudio:$here/root/lib/x86_64-linux-gnu"
exec "$here/root/usr/lib/chromium/chromium-headless-shell" "$@"
END
chmod +x "$work/chromium"
keep "$work/chromium" chromium
