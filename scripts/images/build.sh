#!/usr/bin/env bash
# Builds the operator's and the agent's image from the install in dist/berth. See docs/images.md.
#
# Usage: build.sh [REGISTRY]    with one it pushes there; without, it writes dist/images/*.tar
set -euo pipefail
umask 022

say() { printf '[images] %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }

cd "$(dirname "$0")/../.."
registry=${1:-}
registry=${registry%/}
out=target/images
readonly PROGRAMS=(berth-operator berth-agent)

# Jib takes a name with no host for one on Docker Hub, and would push there.
if [[ -n $registry && ! $registry =~ ^(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+|[A-Za-z0-9.-]+:[0-9]+)(/[a-z0-9._-]+)*$ ]]; then
  die "REGISTRY must be a host and a lower-case path, such as registry.example.com/team, not '$registry'"
fi

# jdeps sees what the jars refer to. Micrometer finds jdk.management by reflection.
lay_runtime() {
  local program names modules jars=()
  for program in "${PROGRAMS[@]}" berth-replay; do
    mapfile -t names <"dist/berth/lib/$program.classpath"
    jars+=("${names[@]/#/dist/berth/lib/}")
  done
  # OkHttp's modules require Okio, which is no module, so jdeps refuses them. They need only java.logging.
  mapfile -t jars < <(printf '%s\n' "${jars[@]}" | grep -Ev '/(okhttp|logging-interceptor)-[^/]*$' | sort -u)
  modules=$("$JAVA_HOME/bin/jdeps" --multi-release 25 --ignore-missing-deps --print-module-deps "${jars[@]}") ||
    die "jdeps failed: $modules"
  modules+=,java.logging,jdk.management
  say "linking a Java runtime of $modules"
  "$JAVA_HOME/bin/jlink" --add-modules "$modules" --strip-java-debug-attributes --no-header-files --no-man-pages \
    --output "$out/runtime/opt/java"
  # The JVM uses a class archive only if it was made with the launcher's layout of object headers.
  "$out/runtime/opt/java/bin/java" -Xshare:dump -XX:+UseCompactObjectHeaders >/dev/null
}

# lay_launcher PROGRAM: the install's own launcher, with its list of jars pointed at where Jib puts them.
lay_launcher() {
  local home=$out/$1/opt/berth
  install -D -m 755 "dist/berth/bin/$1" "$home/bin/$1"
  install -m 644 LICENSE NOTICE "$home/"
  mkdir "$home/lib"
  sed -e '1s|^|../classpath/|' -e '2,$s|^|../libs/|' "dist/berth/lib/$1.classpath" >"$home/lib/$1.classpath"
}

# "berth-agent replay" is a program of its own. Its list is the agent's, and the few jars that only it needs.
lay_replay() {
  local lib=$out/berth-agent/opt/berth/lib jar
  cp "$lib/berth-agent.classpath" "$lib/berth-replay.classpath"
  grep -vxFf dist/berth/lib/berth-agent.classpath dist/berth/lib/berth-replay.classpath | while read -r jar; do
    cp "dist/berth/lib/$jar" "$lib/"
    echo "$jar" >>"$lib/berth-replay.classpath"
  done
}

rm -rf "$out"
mkdir -p "$out" dist/images
scripts/images/system.sh "$out/system" libbpf1
lay_runtime
scripts/images/pack.sh "$out/base.tar" localhost/berth-base:unreleased '{}' "$out/system" "$out/runtime"
for program in "${PROGRAMS[@]}"; do
  lay_launcher "$program"
done
lay_replay
install -D -t "$out/berth-agent/opt/berth/libexec/cap" dist/berth/libexec/cap/*

goal=buildTar
[[ -z $registry ]] || goal=build
read -ra flags <<<"${JIB_FLAGS:-}"
mvn --batch-mode --no-transfer-progress --quiet -pl operator,node-agent -am package "jib:$goal" -Dmaven.test.skip=true \
  "-Dimage.registry=${registry:-localhost}" "${flags[@]}"

for program in "${PROGRAMS[@]}"; do
  image=$(sed 's/.*"image":"\([^"]*\)".*/\1/' "$out/$program.json")
  if [[ -z $registry ]]; then
    say "wrote $image to dist/images/$program.tar ($(du -m "dist/images/$program.tar" | cut -f1) MiB)"
  else
    say "pushed $image@$(<"$out/$program.digest")"
  fi
done
