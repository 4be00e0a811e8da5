#!/usr/bin/env bash
# Packs folders as the layers of an image, in the format of `docker save`. Jib can't do this part: it follows symbolic
# links, and a system is full of them.
#
# Usage: pack.sh TARBALL NAME CONFIG FOLDER...    where CONFIG is the JSON of the image's settings
set -euo pipefail

tarball=${1:?usage: pack.sh TARBALL NAME CONFIG FOLDER...} name=$2 config=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

files=() digests=()
for folder in "$@"; do
  file=layer-${#files[@]}.tar
  tar -C "$folder" --sort=name --owner=0 --group=0 --numeric-owner --mtime=@1 -cf "$work/$file" .
  files+=("\"$file\"")
  digests+=("\"sha256:$(sha256sum <"$work/$file" | cut -d' ' -f1)\"")
done

IFS=,
printf '{"architecture":"amd64","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":[%s]}}' \
  "$config" "${digests[*]}" >"$work/config.json"
printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":[%s]}]' "$name" "${files[*]}" >"$work/manifest.json"
(cd "$work" && tar -cf - -- *) >"$tarball"
