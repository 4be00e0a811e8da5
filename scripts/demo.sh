#!/usr/bin/env bash
# Plays Berth's main job on one simulated T4, checks each step, and cleans up.
# With DASHBOARD=1 it opens the dashboard first, and stays up until Ctrl-C.
set -euo pipefail

cd "$(dirname "$0")/.."
export PATH="$PWD/dist/berth/bin:$PWD/.tools/bin:$PATH"
dir=$(mktemp -d "${TMPDIR:-/tmp}/berth-demo.XXXXXX")
export KUBECONFIG="$dir/kubeconfig" KUBECACHEDIR="$dir/cache"

finish() {
  local status=$?
  [[ -z ${dashboard:-} ]] || kill "$dashboard" 2>/dev/null || true
  berth-sandbox down --dir "$dir" || status=1
  if ((status == 0)); then rm -rf "$dir"; else echo "The demo failed; its logs are in $dir/logs." >&2; fi
  exit "$status"
}
trap finish EXIT
trap 'exit 130' INT TERM

say() { printf '\n== %s\n' "$*"; }
show() { printf '$ %s\n' "$*"; "$@"; }
apply() { show kubectl apply -f "deploy/examples/demo/$1.yaml"; }
status() { kubectl get gpuworkload "$1" -o "jsonpath={.status.$2}"; }
reaches() { kubectl wait gpuworkload "$1" --for="jsonpath={.status.$2}=$3" --timeout=90s >/dev/null; }
why() { printf '%s: %s\n' "$1" "$(status "$1" message)"; }
logs() { berth-sandbox logs --dir "$dir" "$1"; }

# expect WHAT ACTUAL WANTED
expect() {
  [[ $2 == "$3" ]] || { echo "Expected $1 to be '$3', but it is '$2'." >&2; exit 1; }
}

say "Starting a real Kubernetes control plane with one node and one simulated T4 (14972Mi usable)"
berth-sandbox up --dir "$dir" --model t4
dashboard=
if [[ ${DASHBOARD:-0} != 0 ]]; then
  kubectl-berth dashboard >"$dir/url" &
  dashboard=$!
  until [[ -s $dir/url ]]; do kill -0 "$dashboard" && sleep 0.2 || exit 1; done
  say "Watch it at $(<"$dir/url")"
fi

say "1. A render (10Gi, priority 1) runs, and a chat (2Gi, priority 10) runs beside it"
apply render
apply chat
reaches render state Running
reaches chat state Running
first_render=$(status render podName)
chat_pod=$(status chat podUid)
show kubectl get gpuworkloads

say "2. A second render has to wait, and one of 20Gi can never run here"
apply render-2
apply render-huge
reaches render-2 reason InsufficientVram
reaches render-huge state Rejected
show kubectl get gpuworkloads
why render-2
why render-huge

say "3. A second chat (6Gi, priority 10) arrives. The render checkpoints and steps aside"
apply chat-2
reaches chat-2 state Running
reaches render reason InsufficientVram
show kubectl get gpuworkloads
why render
saved=$(logs "$first_render" | sed -n 's/^checkpoint //p' | tail -n 1)
echo "$first_render printed: checkpoint ${saved:?the render stored no checkpoint}"
expect "the render's state" "$(status render state)" Queued
expect "the first chat's pod" "$(status chat podUid) $(status chat state)" "$chat_pod Running"

say "4. The chats end. The first render resumes ahead of the second, and both finish"
show kubectl delete gpuworkload chat chat-2
reaches render state Running
show kubectl get gpuworkloads
expect "the second render's state" "$(status render-2 state)" Queued
reaches render state Succeeded
second_render=$(status render podName)
resumed=$(logs "$second_render" | sed -n 's/^step //p')
echo "$second_render printed: step ${resumed%%$'\n'*} ... step ${resumed##*$'\n'}"
expect "the steps after the checkpoint" "$resumed" "$(seq $((saved + 1)) 30)"
reaches render-2 state Succeeded
show kubectl get gpuworkloads
show kubectl events --for gpuworkload/render

say "5. A bare pod with no signal handler is frozen for the chat, and then goes on in the same process"
apply script
kubectl wait pod script --for=condition=Ready --timeout=90s >/dev/null
kubectl wait gpuworkload script --for=create --timeout=90s >/dev/null
until [[ $(logs script) == *step* ]]; do sleep 0.2; done
apply chat-2
reaches chat-2 state Running
reaches script state Frozen
show kubectl get gpuworkloads
why script
echo "script has printed up to: $(logs script | tail -n 1)"
show kubectl delete gpuworkload chat-2
reaches script state Succeeded
expect "the script's steps" "$(logs script | sed -n 's/^step //p')" "$(seq 1 20)"
echo "script printed each of its 20 steps once"

say "6. The GPU's own count"
berth-sandbox smi --dir "$dir"
failed=$(berth-sandbox smi --dir "$dir" -o json | sed -n 's/.*"failedAllocations" *: *\([0-9]*\).*/\1/p')
expect "the number of failed allocations" "$failed" 0

if [[ -n $dashboard ]]; then
  apply chat
  apply chat-2
  trap 'exit 0' INT TERM
  say "The chats run again, and the dashboard stays at $(<"$dir/url") until you press Ctrl-C"
  echo "To add work of your own: export KUBECONFIG=$KUBECONFIG"
  wait "$dashboard"
fi

say "No allocation failed. Cleaning up"
