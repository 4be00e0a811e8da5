#!/usr/bin/env bash
# Lays a relocatable install in DIR from what Maven and the C build have made.
set -euo pipefail

cd "$(dirname "$0")/.."
home=${1:?usage: install.sh DIR}
rm -rf "${home:?}"/{bin,lib,libexec,share}
mkdir -p "$home"/{bin,lib,libexec,share}

# lay PROGRAM MODULE
lay() {
  local jars
  IFS=: read -ra jars <<<"$(<"$2/target/runtime-classpath")"
  jars=("$2"/target/berth-*.jar "${jars[@]}")
  cp "${jars[@]}" "$home/lib/"
  printf '%s\n' "${jars[@]##*/}" >"$home/lib/$1.classpath"
}

lay berth-operator operator
lay berth-agent node-agent
lay berth-sandbox sandbox
lay kubectl-berth cli
lay berth-replay replay
for program in berth-operator berth-agent berth-sandbox kubectl-berth kubectl_complete-berth; do
  install -m 755 scripts/launch.sh "$home/bin/$program"
done
cp scripts/toolchain.sh "$home/libexec/"
cp -R sandbox/target/sim "$home/libexec/sim"
install -D -t "$home/libexec/cap" cap/target/{libberth-cap.so,berth-cap-check,berth-freeze}
cp -R crds/manifests "$home/share/crds"
cp -R deploy "$home/share/deploy"
cp -R charts/berth "$home/share/chart"
cp LICENSE NOTICE "$home/"
ln -sfn "$PWD/.tools" "$home/.tools"
echo "[build] installed in $home"
