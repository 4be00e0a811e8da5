#!/usr/bin/env bash
# Installs the chart and the built images on a real kubelet and containerd in QEMU, and plays a preemption there.
#
# Usage: test.sh DRIVER...    where DRIVER is the kubelet's cgroup driver, cgroupfs or systemd
# INJECTION is the chart's gpu.injection: dra, which is the default, or env.
set -euo pipefail

readonly GUEST_LIMIT_S=5400 STEP_LIMIT_S=1200 INJECTION=${INJECTION:-dra}

fail() { printf 'FAILED: %s\n' "$*" >&2; exit 1; }
say() { printf '\n== %s\n' "$*"; }
ok() { printf 'ok %4ss  %s\n' "$SECONDS" "$*"; }

[[ $# -ge 1 ]] || fail "usage: test.sh DRIVER... (cgroupfs, systemd)"
for driver in "$@"; do
  [[ $driver == cgroupfs || $driver == systemd ]] || fail "unknown cgroup driver '$driver'; use cgroupfs or systemd"
done

cd "$(dirname "$0")/../.."
export PATH="$PWD/dist/berth/bin:$PWD/.tools/bin:$PATH"
scripts/guest/fetch.sh .tools/guest 6.18
scripts/node/fetch.sh .tools/guest
run=$(mktemp -d "${TMPDIR:-/tmp}/berth-node.XXXXXX")
export KUBECACHEDIR="$run/cache" HELM_CACHE_HOME="$run/helm" HELM_CONFIG_HOME="$run/helm" HELM_DATA_HOME="$run/helm"
dir=
# shellcheck source=scripts/node/guest.sh
source scripts/node/guest.sh

stop() {
  halt_guest
  [[ -z $dir ]] || berth-sandbox down --dir "$dir/sandbox" 2>"$dir/down.log"
  dir=
}

finish() {
  local status=$?
  set +e
  if ((status == 1)) && guest_is_up; then
    kubectl get pods,gpuworkloads,gpunodes,events --all-namespaces -o wide >"$dir/cluster.log" 2>&1
    (in_guest 'tail -n 200 /var/log/pods/*/*/*.log /var/jobs/*.log') >"$dir/pods.log"
  fi
  stop || status=1
  rm -rf "$run"/{root,sim,disk}
  if ((status == 0)); then rm -rf "$run"; else echo "The logs are in $run." >&2; fi
  exit "$status"
}
trap finish EXIT
trap 'exit 130' INT TERM

# expect WHAT PATTERN COMMAND...: all that the command prints must match now.
expect() {
  local seen
  seen=$("${@:3}") || fail "$1: '${*:3}' failed: $seen"
  [[ $seen =~ ^($2)$ ]] || fail "$1: expected '$2', but got '$seen'"
  ok "$1: $seen"
}

# await WHAT PATTERN COMMAND...: it must come to match.
await() {
  local seen deadline=$((SECONDS + STEP_LIMIT_S))
  until seen=$("${@:3}" 2>&1) && [[ $seen =~ ^($2)$ ]]; do
    guest_is_up || fail "$1: the guest has stopped"
    ((SECONDS < deadline)) || fail "$1: expected '$2', but after $STEP_LIMIT_S s got '$seen'"
    sleep 4
  done
  ok "$1: $seen"
}

# get JSONPATH KUBECTL_ARGUMENT...
get() { kubectl get "${@:2}" -o "jsonpath=$1"; }
status() { get "{.status.$2}" gpuworkload "$1"; }
part() { get "{range .items[*]}$2{end}" pods -n berth-system -l "app.kubernetes.io/name=berth-$1"; }
card() { in_guest "berth-simctl smi /run/gpu | jq -M -r '.[0] | $1'"; }
pid_holding() { card ".processes[] | select(.usedMiB == $1) | .pid"; }
submit() { sed "s/NAME/$1/g; s/VRAM/$2/g; s/PRIORITY/$3/" scripts/node/job.yaml | kubectl create -f - -o name; }

free_port() {
  local port
  while port=$((20000 + RANDOM % 10000)) && (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
  echo "$port"
}

install_berth() {
  say "$driver: helm install, on a real control plane"
  dir=$run/$driver
  mkdir -p "$dir"
  export KUBECONFIG=$dir/sandbox/kubeconfig
  berth-sandbox up --no-berth --dir "$dir/sandbox" >"$dir/up.log" 2>&1 || fail "$(<"$dir/up.log")"
  webhook_port=$(free_port)
  helm install berth charts/berth --namespace berth-system --create-namespace --values scripts/node/values.yaml \
    --set "gpu.injection=$INJECTION" --set "webhook.url=https://127.0.0.1:$webhook_port" >"$dir/helm.log" 2>&1 || fail "$(<"$dir/helm.log")"
  kubectl patch deployment berth-operator --namespace berth-system --patch-file scripts/node/probes.yaml >/dev/null
  expect "the release" 'STATUS: deployed' grep ^STATUS "$dir/helm.log"
}

start_node() {
  local where='{.spec.nodeName} {.spec.containers[0].image}'
  say "$driver: a real node joins, and runs Berth's images"
  boot "$driver" "$KUBECONFIG" "$webhook_port"
  guest_answer >/dev/null
  await "the node is ready" 'True kubelet v1.* containerd://.*' get \
    "$READY kubelet {.status.nodeInfo.kubeletVersion} {.status.nodeInfo.containerRuntimeVersion}" node guest
  await "the operator is ready" 'True guest localhost/berth-operator:.*' part operator "$READY $where"
  await "its DaemonSet's agent runs" 'Running DaemonSet guest localhost/berth-agent:.*' \
    part agent "{.status.phase} {.metadata.ownerReferences[0].kind} $where"
  await "the agent reads the card" 'True Tesla T4 14972 MiB' \
    get "$READY {.status.gpus[0].model} {.status.gpus[0].usableMiB} MiB" gpunode guest
}

# in_own_container WORKLOAD MIB
in_own_container() {
  local pid uid cgroup
  await "the agent counts $1's memory, in MiB" "$2" status "$1" vramUsedMiB
  pid=$(pid_holding "$2")
  uid=$(status "$1" podUid)
  cgroup="0::/kubepods/besteffort/pod$uid/[0-9a-f]{64}"
  [[ $driver == cgroupfs ]] || cgroup="0::/kubepods.slice/.*-pod${uid//-/_}.slice/cri-containerd-[0-9a-f]{64}.scope"
  expect "$1's PIDs on the host and in its container" "$pid 1" in_guest "sed -n 's/^NSpid:.//p' /proc/$pid/status | xargs"
  expect "$1's cgroup" "$cgroup" in_guest "cat /proc/$pid/cgroup"
}

play() {
  local render chat chat_pid saved
  say "$driver: render (10Gi, priority 1) and chat (2Gi, priority 10) share the card"
  # The first calls to a webhook that is emulated and cold can time out.
  await "the webhook admits" '.*/render' submit render 10Gi 1
  await "the webhook admits" '.*/chat' submit chat 2Gi 10
  in_own_container render 10240
  in_own_container chat 2048
  render=$(status render podName) chat=$(status chat podName) chat_pid=$(pid_holding 2048)
  await "render works" 'step [0-9]+' in_guest "tail -n 1 /var/jobs/$render.log"

  say "$driver: urgent (6Gi, priority 10) preempts render"
  await "the webhook admits" '.*/urgent' submit urgent 6Gi 10
  await "the agent counts urgent's memory, in MiB" 6144 status urgent vramUsedMiB
  expect "render's container got the signal once" 'checkpoint [1-9][0-9]*' in_guest "grep checkpoint /var/jobs/$render.log"
  saved=$(in_guest "sed -n 's/^checkpoint //p' /var/jobs/$render.log")
  await "the agent saw the checkpoint" '( ?CheckpointAcknowledged)+' \
    get '{.items[*].reason}' events --field-selector "involvedObject.name=$render,reason=CheckpointAcknowledged"
  expect "checkpoints in chat's container" 0 in_guest "awk '/checkpoint/ {n++} END {print n + 0}' /var/jobs/$chat.log"
  await "render waits, with its preemptions" 'Queued 1' get '{.status.state} {.status.preemptions}' gpuworkload render
  kubectl get gpuworkloads

  say "$driver: urgent goes, and render resumes"
  kubectl delete gpuworkload urgent >/dev/null
  await "render's state" Running status render state
  render=$(status render podName)
  await "render's new container prints" 'step [0-9]+' in_guest "tail -n 1 /var/jobs/$render.log"
  expect "it began after checkpoint $saved" "step $((saved + 1))" in_guest "head -n 1 /var/jobs/$render.log"
  expect "chat still has its PID" "$chat_pid" pid_holding 2048
  expect "the card's peak, in MiB" 12288 card .peakUsedMiB
  expect "failed allocations" 0 card .failedAllocations
  expect "restarts of the operator" 0 part operator '{.status.containerStatuses[0].restartCount}'
  expect "restarts of the agent" 0 part agent '{.status.containerStatuses[0].restartCount}'
}

strict() { get "{.status.$1}" gpuworkload capped -n strict; }
logged() { in_guest "grep -E '$1' /var/jobs/$(strict podName).log | ${2:-tail} -n 1"; }
refusal() { ! kubectl "$@" 2>&1; }

play_restricted() {
  local pod claim pid saved agent
  say "$driver: a restricted pod gets its GPU by DRA, and is capped"
  await "the agent has proven the cap" True get '{.status.conditions[?(@.type=="CapProven")].status}' gpunode guest
  await "the webhook admits" '.*/capped.*' kubectl apply -f scripts/node/restricted.yaml -o name
  await "the job works" 'step [0-9]+' logged '^step'
  expect "its device files" 'sees /dev/nvidia0' logged '^sees'
  expect "its BERTH_DIR" 'folder tmpfs rw,nosuid,nodev,noexec,.*size=16384k.*' logged '^folder'
  expect "a program that uses musl" 'musl runs' logged musl
  expect "3Gi of a grant of 2Gi" '.*out of memory.* 2048 MiB is free' logged memory
  await "what holds it" Library strict enforcement
  pod=$(strict podName) pid=$(pid_holding 1024)
  claim=$(get '{.spec.resourceClaims[0].resourceClaimName}' pod "$pod" -n strict)
  expect "a second pod with its claim" '.*berth-pod-claim.*' refusal run borrower -n default --image=x \
    "--overrides={\"spec\":{\"resourceClaims\":[{\"name\":\"gpu\",\"resourceClaimName\":\"$claim\"}]}}"

  say "$driver: the agent and the kubelet restart"
  agent=$(part agent '{.metadata.name}')
  kubectl delete pod "$agent" -n berth-system >/dev/null
  await "a new agent runs" Running part agent '{.status.phase}'
  in_guest "kill \$(cat /run/kubelet.pid); sleep 5; /opt/node/kubelet.sh" >/dev/null
  await "the new agent has started" started in_guest \
    'grep -qs "Serving guest" /var/log/pods/berth-system_berth-agent*/agent/*.log && echo started'
  expect "the job still has its PID" "$pid" pid_holding 1024

  say "$driver: a plain drain"
  await "the drain ends" '.*node/guest drained' kubectl drain guest --pod-selector app=capped --timeout=10m
  saved=$(in_guest "sed -n 's/^checkpoint //p' /var/jobs/$pod.log")
  expect "it checkpointed once, at step" '[1-9][0-9]*' echo "$saved"
  kubectl uncordon guest >/dev/null
  await "it goes on after that" "step $((saved + 1))" logged '^step' head
  kubectl delete gpuworkload capped -n strict >/dev/null
  expect "its preStop hook ends with its checkpoint, before its grace of 5m" '.*' \
    kubectl wait --for=delete pod -l app=capped -n strict --timeout=4m
  await "its claims and folders are gone" 0 in_guest 'find /var/lib/berth/claims /var/lib/berth/pods -mindepth 1 | wc -l'
}

readonly READY='{.status.conditions[?(@.type=="Ready")].status}'
lay_root
for driver in "$@"; do
  install_berth
  start_node
  [[ $INJECTION != dra ]] || play_restricted
  play
  stop
done
say "Passed with: $*"
