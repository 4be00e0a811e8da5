#!/usr/bin/env bash
# Packs "berth-agent selftest" with a Java runtime and the frameworks' checks, as dist/berth-gpu-check.tar.gz.
set -euo pipefail

cd "$(dirname "$0")/../.."
out=target/berth-gpu-check
rm -rf "$out"
mkdir -p "$out"/{bin,lib,libexec}

# The selftest talks to no cluster and no kubelet, so most of the agent's libraries stay out.
grep -E '^(berth-|jna|picocli|jackson|slf4j|logback|kubernetes-client-api|kubernetes-model-(core|common))' \
  dist/berth/lib/berth-agent.classpath >"$out/lib/berth-agent.classpath"
xargs -a "$out/lib/berth-agent.classpath" -I JAR cp dist/berth/lib/JAR "$out/lib/"
cp dist/berth/bin/berth-agent "$out/bin/"
cp -R dist/berth/libexec/cap "$out/libexec/"
cp scripts/gpu-check/{check.sh,frameworks.py} LICENSE NOTICE "$out/"
"$JAVA_HOME/bin/jlink" --add-modules java.base,java.logging,java.naming,java.sql,java.xml --strip-java-debug-attributes \
  --no-header-files --no-man-pages --output "$out/java"
tar -C target -czf dist/berth-gpu-check.tar.gz berth-gpu-check
echo "[build] wrote dist/berth-gpu-check.tar.gz ($(du -m dist/berth-gpu-check.tar.gz | cut -f1) MiB)"
