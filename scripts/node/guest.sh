# shellcheck shell=bash
# shellcheck disable=SC2154 # $run is the sourcing script's
# Functions that make, start and ask the QEMU guest. The script that sources this defines fail, sets $run to a
# folder of its own, and runs in the checkout's root.

readonly FETCHED=$PWD/.tools/guest
qemu_pid=

# unpacked USR PROGRAM ARGUMENT...: runs a program from Debian's packages on the C library that came with it.
unpacked() {
  exec "$1/lib64/ld-linux-x86-64.so.2" --library-path "$1/lib/x86_64-linux-gnu" "$1/$2" "${@:3}"
}

# Lays the guest's files in $run/root, all but its kubeconfig.
lay_root() {
  local root=$run/root
  mkdir -p "$root"
  cp -a "$FETCHED/node/." scripts/node/root/. "$root/"
  cp -a "$FETCHED/node-kernel/usr/lib/modules" "$root/usr/lib/"
  find "$root/usr/lib/modules" -name '*.ko.xz' -regextype egrep \
    ! -regex '.*/(overlay|virtio_net|net_failover|failover|bridge|stp|llc|veth)\.ko\.xz' -delete
  rm -r "$root/usr/lib/systemd/system-generators"
  tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
  cp "$FETCHED/kubelet" "$root/usr/bin/"
  cp -R dist/berth/libexec/sim "$root/opt/sim"

  mkdir "$root/opt/images"
  cp dist/images/berth-{operator,agent}.tar "$root/opt/images/"
  install -D dist/berth/libexec/sim/bin/berth-sim "$run/sim/usr/bin/berth-sim"
  install -D "$FETCHED/musl/libc.so" "$run/sim/opt/musl/libc.so"
  gcc -nostdlib -no-pie -Wl,--dynamic-linker=/opt/musl/libc.so -o "$run/sim/usr/bin/on-musl" "$FETCHED/musl/crt1.o" \
    -x c - -L"$FETCHED/musl" -lc <<<'int puts(const char *); int main(void) { return puts("musl runs") < 0; }'
  # With its own entrypoint, the jobs' image is the pods' pause image too.
  scripts/images/pack.sh "$root/opt/images/berth-sim.tar" localhost/berth-sim:test \
    '{"Entrypoint":["sleep","inf"],"Env":["PATH=/usr/bin"]}' target/images/system "$run/sim"
}

# boot DRIVER KUBECONFIG WEBHOOK_PORT: starts the guest in the background. It can reach the API server and nothing
# else, and its port 9443 is WEBHOOK_PORT on this machine's loopback.
boot() {
  local api_port init=init=/opt/node/start.sh network
  local kernel="tsc=reliable no_timer_check init_on_alloc=0"
  [[ $1 == cgroupfs ]] || init="init=/usr/lib/systemd/systemd systemd.unit=node.service"
  api_port=$(sed -n 's|.*server: https://127.0.0.1:||p' "$2")
  sed 's|server: .*|server: https://10.96.0.1|' "$2" >"$run/root/etc/kubernetes/kubeconfig"
  rm -f "$run"/{disk,shell.in,shell.out}
  (unpacked "$FETCHED/node/usr" sbin/mke2fs -q -t ext4 -O ^has_journal -d "$run/root" "$run/disk" 4G) >/dev/null
  mkfifo "$run"/shell.{in,out}
  exec {to_guest}<>"$run/shell.in" {from_guest}<>"$run/shell.out"

  # QEMU's options can't hold every path, so it gets only relative ones.
  ln -sfn "$FETCHED/emulator" "$run/emulator"
  network="user,id=net,restrict=on,ipv6=off,net=10.96.0.0/16,host=10.96.0.2,dns=10.96.0.3"
  network+=",guestfwd=tcp:10.96.0.1:443-cmd:emulator/bin/busybox nc 127.0.0.1 $api_port"
  network+=",hostfwd=tcp:127.0.0.1:$3-10.96.0.15:9443"
  (
    cd "$run" || exit
    exec nice -n 10 timeout "$GUEST_LIMIT_S" \
      emulator/lib64/ld-linux-x86-64.so.2 --library-path emulator/lib/x86_64-linux-gnu emulator/bin/qemu-system-x86_64 \
      -L emulator/share/qemu -L emulator/share/seabios -nodefaults -display none -no-reboot \
      -accel tcg,thread=single -cpu Nehalem -m 4G \
      -kernel "$FETCHED"/node-kernel/boot/vmlinuz-* \
      -append "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off $kernel $init" \
      -drive file=disk,format=raw,if=none,id=disk,cache=unsafe -device nvme,drive=disk,serial=root \
      -netdev "$network" -device virtio-net-pci,netdev=net,romfile= \
      -serial "file:$1/console.log" -serial pipe:shell
  ) </dev/null &
  qemu_pid=$!
}

guest_is_up() { [[ -n $qemu_pid ]] && kill -0 "$qemu_pid" 2>/dev/null; }

# Prints what the guest says up to its next status line, and returns that status.
guest_answer() {
  local part line=
  while guest_is_up; do
    if ! IFS= read -r -t 2 -u "$from_guest" part; then
      line+=$part
      continue
    fi
    line+=$part
    [[ $line != ::status\ * ]] || return "${line#* }"
    [[ -z $line ]] || printf '%s\n' "$line"
    line=
  done
  fail "the guest has stopped"
}

# in_guest LINE: runs one line of shell in the guest.
in_guest() {
  printf '%s\n' "$1" >&"$to_guest"
  guest_answer
}

halt_guest() {
  [[ -n $qemu_pid ]] || return 0
  kill "$qemu_pid" 2>/dev/null || true
  wait "$qemu_pid" || true
  qemu_pid=
  exec {to_guest}>&- {from_guest}>&-
}
