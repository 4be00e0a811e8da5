#!/usr/bin/env bash
# Runs a class of the agent's guest tests in QEMU, against the jars of dist/berth. Start it through make.
#
# Usage: drive.sh KERNEL MACHINE CLASS    ONLY=words picks the checks with those words in their names
set -euo pipefail

cd "$(dirname "$0")/../.."
guest=$PWD/.tools/guest
scripts/guest/fetch.sh "$guest" "$1"
gcc -std=gnu11 -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -o node-agent/target/load node-agent/src/test/c/load.c

mapfile -t jars <dist/berth/lib/berth-agent.classpath
classpath=$(IFS=:; echo "${jars[*]/#/dist/berth/lib/}"):node-agent/target/test-classes:$(<node-agent/target/guest-classpath)

exec nice -n 10 scripts/guest/run.sh "$guest" "$1" "$2" "${GUEST_SECONDS:-1200}" \
  env LD_LIBRARY_PATH="$guest/libbpf:$guest/libelf" .tools/jdk/bin/java \
  -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xmx96m --enable-native-access=ALL-UNNAMED \
  -Djna.tmpdir=/dev/shm -Dlogback.configurationFile=config/logback-test.xml -Dberth.load=node-agent/target/load \
  "-Dberth.only=${ONLY:-}" -cp "$classpath" "dev.berth.agent.guest.$3" "$2"
