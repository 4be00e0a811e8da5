#!/usr/bin/env bash
# Starts the program that it is installed as: bin/berth-operator, berth-agent, berth-sandbox, kubectl-berth, or
# kubectl_complete-berth, which kubectl asks for completions.
# BERTH_JAVA_OPTS adds JVM flags.
set -euo pipefail

self=$(readlink -f "$0")
home=${self%/bin/*}
name=${self##*/}

# An install inside a checkout links the checkout's tools; any other keeps them in the user's cache.
tools="$home/.tools"
[[ -d $tools ]] || tools="${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/berth/tools"

find_java() {
  local candidate on_path
  on_path=$(readlink -f "$(command -v java)" || true)
  for candidate in "${JAVA_HOME:-}" "$tools/jdk" "${on_path%/bin/java}" /usr/lib/jvm/*; do
    if [[ -x $candidate/bin/java ]] && grep -qsE '^JAVA_VERSION="(2[5-9]|[3-9][0-9])' "$candidate/release"; then
      echo "$candidate/bin/java"
      return
    fi
  done
  return 1
}

flags=(-XX:+UseSerialGC -XX:+UseCompactObjectHeaders -XX:+ExitOnOutOfMemoryError -XX:-UsePerfData
  --enable-native-access=ALL-UNNAMED "-Dberth.home=$home")
# Only the optimising compiler, which these programs do not use, makes AES fast. So TLS prefers ChaCha20.
suites=$(echo TLS_{CHACHA20_POLY1305_SHA256,AES_128_GCM_SHA256,AES_256_GCM_SHA384} \
  TLS_ECDHE_{ECDSA,RSA}_WITH_{CHACHA20_POLY1305_SHA256,AES_128_GCM_SHA256,AES_256_GCM_SHA384})
flags+=("-Djdk.tls.client.cipherSuites=${suites// /,}" "-Djdk.tls.server.cipherSuites=${suites// /,}")
# With these, G1's heap grows with what is live, and not to spare collections. Marking starts at 68%, and the young objects
# take about 17%. If more than the rest had to be free, each marking would grow the heap.
small_heap=(-XX:+UnlockExperimentalVMOptions -XX:G1ExpandByPercentOfAvailable=0 -XX:GCTimeRatio=1
  -XX:-G1UseAdaptiveIHOP -XX:InitiatingHeapOccupancyPercent=68 -XX:MinHeapFreeRatio=14 -XX:MaxHeapFreeRatio=40)
if [[ $name == berth-agent && ${1:-} == replay ]]; then
  name=berth-replay
  shift
fi
case $name in
  berth-replay)
    main=dev.berth.replay.ReplayCommand
    ;;
  berth-operator)
    main=dev.berth.operator.app.OperatorMain
    # G1 keeps the pauses of the webhook short.
    flags+=(-XX:-UseSerialGC -XX:+UseG1GC -Xms272m -XX:MaxRAMPercentage=70 -XX:G1HeapRegionSize=2m "${small_heap[@]}"
      -XX:G1NewSizePercent=17 -XX:G1MaxNewSizePercent=17 -XX:+UseStringDeduplication -XX:TrimNativeHeapInterval=60000)
    # The smaller the heap is beside its maximum, the sooner G1 grows it. With no memory limit that would be at every few pauses.
    flags+=(-XX:ErgoHeapSizeLimit=3g)
    # Admission is compiled after a few pods, and not after hundreds.
    flags+=(-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=0.1)
    export MALLOC_ARENA_MAX=${MALLOC_ARENA_MAX:-2}
    ;;
  berth-agent)
    main=dev.berth.agent.app.AgentMain
    # Only G1 clears the old objects before the heap has grown to -Xmx, which is there for very large pods.
    flags+=(-XX:-UseSerialGC -XX:+UseG1GC -Xms27m -Xmn5m -Xmx192m -XX:G1HeapRegionSize=1m "${small_heap[@]}"
      -XX:ParallelGCThreads=1 -XX:ConcGCThreads=1 -XX:G1ConcRefinementThreads=0 -XX:SurvivorRatio=2 -XX:TargetSurvivorRatio=90)
    flags+=(-Xss512k -XX:TieredStopAtLevel=1 -XX:CICompilerCount=1 -XX:CompileThresholdScaling=0.5
      -XX:ReservedCodeCacheSize=24m -XX:TrimNativeHeapInterval=60000)
    # The JVM would wake up four times a second to look for unused locks.
    flags+=(-XX:+UnlockDiagnosticVMOptions -XX:AsyncDeflationInterval=60000)
    # Protobuf calls sun.misc.Unsafe, of which the JVM would warn at every start.
    flags+=(--sun-misc-unsafe-memory-access=allow)
    # Netty would load the flight recorder's classes, which nothing uses.
    flags+=(-Dio.grpc.netty.shaded.io.netty.jfr.enabled=false)
    # Or the C library keeps freed memory for each of the threads that call the driver.
    export MALLOC_ARENA_MAX=${MALLOC_ARENA_MAX:-2}
    ;;
  berth-sandbox)
    main=dev.berth.sandbox.SandboxMain
    flags+=(-Xms16m -XX:TieredStopAtLevel=1)
    # This replay computes for minutes, so the optimising compiler pays off.
    [[ ${1:-} != bench || ${2:-} != fairshare ]] || flags+=(-Xms512m -XX:TieredStopAtLevel=4)
    # Hundreds of agents share this one.
    [[ ${1:-} != agents ]] || flags+=(-Xms256m -Xmn128m -XX:CompileThresholdScaling=0.1)
    "$home/libexec/toolchain.sh" "$tools" cluster
    find_java >/dev/null || "$home/libexec/toolchain.sh" "$tools" java
    export PATH="$tools/bin:$PATH"
    ;;
  kubectl-berth | kubectl_complete-berth)
    [[ $name == kubectl-berth ]] || set -- __complete "$@"
    name=kubectl-berth
    main=dev.berth.cli.CliMain
    flags+=(-XX:TieredStopAtLevel=1 -Xlog:disable)
    # In any other locale Java would garble arguments that are not ASCII.
    [[ ${LC_ALL:-${LC_CTYPE:-${LANG:-}}} == *.* ]] || export LC_ALL=C.UTF-8
    ;;
  *)
    echo "$name: start this script through a program in bin/" >&2
    exit 2
    ;;
esac

if ! java=$(find_java); then
  echo "$name: Java 25 or later was not found; install it, or set JAVA_HOME" >&2
  exit 1
fi
read -ra extra <<<"${BERTH_JAVA_OPTS:-}"
mapfile -t jars <"$home/lib/$name.classpath"
classpath=$(IFS=:; echo "${jars[*]/#/$home/lib/}")

# The plugin starts faster from an archive of its classes. The first short query of an install leaves one in the cache,
# dated like the install, and under its final name only when it is whole.
if [[ $name == kubectl-berth ]]; then
  stamp="$home/lib/$name.classpath"
  key=$(cat "${java%/bin/java}/release" - <<<"$home" | cksum)
  archive="${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/berth/$name-${key%% *}.jsa"
  if [[ ${1:-} == dashboard && ! " $*" =~ \ -(-help|h) ]] && mkdir -p "${archive%/*}" 2>/dev/null && [[ -w ${archive%/*} ]]; then
    # The dashboard uses other classes, and only a signal ends it. So the JVM itself writes and checks this archive.
    flags+=("-XX:SharedArchiveFile=${archive%.jsa}-dashboard.jsa" -XX:+AutoCreateSharedArchive -XX:+VerifySharedSpaces)
  elif [[ -f $archive && ! $archive -nt $stamp && ! $archive -ot $stamp ]]; then
    flags+=("-XX:SharedArchiveFile=$archive")
  elif [[ ${1:-} =~ ^(top|queue|why|usage|waste|trial|energy)$ && ! " $*" =~ \ -(-watch|-help|[A-Za-z]*[wh]) ]] &&
    mkdir -p "${archive%/*}" 2>/dev/null && [[ -w ${archive%/*} ]]; then
    trap 'rm -f "$archive.$$"' EXIT
    "$java" "${flags[@]}" "-XX:ArchiveClassesAtExit=$archive.$$" "${extra[@]}" -cp "$classpath" "$main" "$@"
    { touch -c -r "$stamp" "$archive.$$" && mv -f "$archive.$$" "$archive"; } 2>/dev/null || true
    exit 0
  fi
fi
exec "$java" "${flags[@]}" "${extra[@]}" -cp "$classpath" "$main" "$@"
