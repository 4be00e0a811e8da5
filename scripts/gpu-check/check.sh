#!/usr/bin/env bash
# Runs the agent's selftest on this machine's GPU, and then each installed framework under the cap.
# It changes no setting. PYTHON names another interpreter than python3.
set -euo pipefail

cd "$(dirname "$0")"
report=$(mktemp)
trap 'rm -f "$report"' EXIT
status=0
JAVA_HOME=$PWD/java bin/berth-agent selftest -o json | tee "$report" || status=$?
if ((status == 0)) && command -v "${PYTHON:-python3}" >/dev/null; then
  "${PYTHON:-python3}" frameworks.py "$report" || status=$?
fi
exit "$status"
