# shellcheck shell=bash
# Functions that fetch Debian's packages into $work/unpacked, from the mirror that this machine's apt uses or
# DEBIAN_MIRROR. Nothing is installed. The script that sources this defines say and die, and sets $dir.

readonly KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

private_apt() {
  apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/none" \
    -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache" \
    -o Dir::State::extended_states="$work/states" -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" \
    -o APT::Architecture=amd64 -o Acquire::Retries=3 "$@" >&2
}

# use_suite SUITE: makes it the only one that private_apt sees.
use_suite() {
  if ! command -v apt-get >/dev/null || [[ ! -r $KEYRING ]]; then
    die "apt-get and the package debian-archive-keyring are needed to fetch Debian's packages"
  fi
  local mirror=${DEBIAN_MIRROR:-}
  if [[ -z $mirror ]]; then
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | awk '/\/debian\/?$/ && !n++')
  fi
  [[ -n $mirror ]] || die "apt's sources name no Debian mirror; set DEBIAN_MIRROR to one's address"
  rm -rf "$work"/{cache,unpacked}
  mkdir -p "$work"/{none,lists/partial,cache/archives/partial,unpacked}
  : >"$work/status"
  echo "deb [signed-by=$KEYRING] $mirror $1 main" >"$work/sources.list"
  private_apt update --error-on=any || die "could not read $1 from $mirror"
}

unpack() {
  local deb
  for deb in "$work"/cache/archives/*.deb; do
    dpkg-deb --extract "$deb" "$work/unpacked"
  done
}

# download SUITE PACKAGE...: unpacks those packages alone in $work/unpacked.
download() {
  say "fetching ${*:2} from Debian's $1"
  use_suite "$1"
  (cd "$work/cache/archives" && private_apt download "${@:2}") || die "could not fetch ${*:2}"
  unpack
}

# keep SOURCE NAME: a fetch that is cut short leaves nothing under the final name.
keep() {
  rm -rf "${dir:?}/$2.part"
  mv "$1" "$dir/$2.part"
  mv "$dir/$2.part" "$dir/$2"
}
