#!/usr/bin/env bash
# Writes the generated files from the built code and the chart ("write"), or fails if they have drifted ("check").
set -euo pipefail

cd "$(dirname "$0")/.."
readonly GENERATED=(crds/manifests charts/berth/files/crds docs/reference.md deploy/berth.yaml)

# generate ROOT
generate() {
  .tools/jdk/bin/java -cp "codegen/target/classes:$(<codegen/target/runtime-classpath)" dev.berth.generate.Generate "$1"
  mkdir -p "$1/charts/berth/files/crds" "$1/deploy"
  cp "$1"/crds/manifests/* "$1/charts/berth/files/crds/"
  {
    echo "# Rendered from charts/berth by 'make generate'. Apply crds/manifests with it."
    .tools/bin/helm template berth charts/berth --namespace berth-system --no-hooks --set crds.install=false
  } >"$1/deploy/berth.yaml"
}

case ${1:-} in
  write) generate . ;;
  check)
    fresh=codegen/target/generated
    rm -rf "$fresh"
    generate "$fresh"
    for path in "${GENERATED[@]}"; do
      diff -ru "$path" "$fresh/$path" || { echo "$path is out of date: run 'make generate'." >&2; exit 1; }
    done
    ;;
  *)
    echo "usage: generate.sh write|check" >&2
    exit 2
    ;;
esac
