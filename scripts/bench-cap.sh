#!/usr/bin/env bash
# Times allocations and launches on the simulated driver, without the cap and with it.
set -euo pipefail

cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export BERTH_SIM_NODE=$work/gpus LD_LIBRARY_PATH=sandbox/target/sim/lib
sandbox/target/sim/bin/berth-simctl create "$BERTH_SIM_NODE" bench t4 1
gpu=$(sandbox/target/sim/bin/berth-simctl smi "$BERTH_SIM_NODE" | grep -oE 'GPU-[0-9a-f-]+')
.tools/cuda/python -B -c "import sys; sys.path.insert(0, 'scripts/gpu-check'); from frameworks import budget
sys.stdout.buffer.write(budget('$gpu', 0))" >"$work/budget"
echo "without: $(cap/target/test/client benchmark)"
echo "with:    $(LD_PRELOAD=cap/target/libberth-cap.so BERTH_CAP_BUDGET=$work/budget cap/target/test/client benchmark)"
