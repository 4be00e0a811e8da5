#!/usr/bin/env bash
# Preempts the two-rank job of deploy/examples/pytorch-gang in a sandbox, and checks that it resumes at the next step.
# PyTorch is real, and computes on the CPU. The GPUs are simulated.
set -euo pipefail

cd "$(dirname "$0")/../.."
readonly STEPS=200 EXAMPLE=deploy/examples/pytorch-gang PYTHON=$PWD/.tools/pytorch/bin/python
export PATH="$PWD/dist/berth/bin:$PWD/.tools/bin:$PATH"
dir=$(mktemp -d "${TMPDIR:-/tmp}/berth-pytorch.XXXXXX")
export KUBECONFIG="$dir/kubeconfig" KUBECACHEDIR="$dir/cache"

finish() {
  local status=$?
  ((status == 0)) || kubectl get jobs,pods,gpuworkloads,events -o wide >"$dir/objects.txt" || true
  berth-sandbox down --dir "$dir" || status=1
  if ((status == 0)); then rm -rf "$dir"; else echo "The test failed; its logs are in $dir." >&2; fi
  exit "$status"
}
trap finish EXIT
trap 'exit 130' INT TERM

fail() { echo "$*" >&2; exit 1; }
logs() { berth-sandbox logs --dir "$dir" "$1"; }
job() { kubectl get job train-gang -o "jsonpath={.status.$1}"; }

# pod_of RANK PHASE
pod_of() {
  kubectl get pods -l "batch.kubernetes.io/job-completion-index=$1" --field-selector "status.phase=$2" \
    -o 'jsonpath={.items[*].metadata.name}'
}

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 90))
  until "${@:2}"; do
    [[ -z $(job failed) ]] || fail "The Job counts a failure."
    ((SECONDS < deadline)) || fail "Timed out waiting until $1."
    sleep 0.5
  done
}

is_training() { local pod; pod=$(pod_of "$1" Running) && [[ -n $pod && $(logs "$pod") == *"step 3"* ]]; }
is_waiting() { [[ -n $(pod_of "$1" Pending) && -z $(pod_of "$1" Running) ]]; }
is_complete() { [[ $(job succeeded) == 2 ]]; }

berth-sandbox up --dir "$dir" --nodes 2 --model t4
port=$("$PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
kubectl create configmap train-gang --from-file=$EXAMPLE/train.py --from-file=scripts/pytorch/launch.py
manifest=$(sed -e "s/\"100000\"/\"$STEPS\"/" -e "s/\"29500\"/\"$port\"/" $EXAMPLE/train.yaml)
kubectl apply -f - <<<"${manifest/"[python,"/"[\"$PYTHON\", /app/launch.py,"}"

first=()
for rank in 0 1; do
  await "rank $rank trains" is_training $rank
  first+=("$(pod_of $rank Running)")
done

echo "A pod of 2Gi takes one of the two GPUs. Both ranks must leave, and neither may come back alone."
kubectl berth run urgent --image example.invalid/urgent --vram 2Gi --priority 10 --wait 90s -- berth-sim --vram 1Gi
await "rank 0 waits" is_waiting 0
await "rank 1 waits" is_waiting 1
sleep 5
{ is_waiting 0 && is_waiting 1; } || fail "A rank started alone."
kubectl delete gpuworkload urgent
await "the Job completes" is_complete
[[ -z $(job failed) ]] || fail "The Job counts a failure."

checkpoints=$(logs "${first[0]}" | grep '^checkpoint ') || fail "Rank 0 saved no checkpoint."
[[ ${checkpoints%%$'\n'*} == *" on SIGUSR1" ]] || fail "The first checkpoint was not the answer to Berth's signal: $checkpoints"
[[ $(logs "${first[1]}" | grep '^checkpoint ') == "$checkpoints" ]] || fail "The ranks checkpointed at different steps."
read -r _ saved _ <<<"${checkpoints##*$'\n'}"
((saved < STEPS)) || fail "The job had finished before it was preempted."
for rank in 0 1; do
  [[ $(logs "${first[rank]}" | sed -n 's/^step //p') == "$(seq "$saved")" ]] || fail "Rank $rank lost steps after its checkpoint."
  [[ $(logs "$(pod_of $rank Succeeded)" | sed -n 's/^step //p') == "$(seq $((saved + 1)) $STEPS)" ]] ||
    fail "Rank $rank did not run the steps from $((saved + 1)) to $STEPS."
done
echo "$checkpoints"
echo "Both ranks resumed at step $((saved + 1)) and finished step $STEPS. The Job counts no failure."
