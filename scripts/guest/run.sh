#!/usr/bin/env bash
# Runs a command as root in a QEMU guest that sees this machine's files read-only and has no network.
#
# Usage: run.sh DIR KERNEL MACHINE SECONDS COMMAND...
#   DIR      what fetch.sh has filled
#   MACHINE  numa: four CPUs on two NUMA nodes, each with a PCI bridge; counted: one CPU, whose clock counts instructions
#   SECONDS  when the guest is given up
set -euo pipefail

die() { printf '[guest] %s\n' "$*" >&2; exit 1; }

[[ $# -ge 5 ]] || die "usage: run.sh DIR KERNEL numa|counted SECONDS COMMAND..."
dir=$(cd "$1" && pwd -P)
kernel=$dir/linux-$2 machine=$3 seconds=$4
shift 4
usr=$dir/emulator
libraries=$usr/lib/x86_64-linux-gnu
debian=("$libraries/ld-linux-x86-64.so.2" --library-path "$libraries")

memory() { echo "memory-backend-memfd,id=$1,size=$2,share=on"; }
case $machine in
  numa)
    shape=(-smp '4,sockets=2' -object "$(memory near 1G)" -object "$(memory far 1G)"
      -numa 'node,cpus=0-1,memdev=near' -numa 'node,cpus=2-3,memdev=far'
      -device 'pxb,bus_nr=0x40,numa_node=0,bus=pci.0' -device 'pxb,bus_nr=0x80,numa_node=1,bus=pci.0')
    ;;
  counted) shape=(-icount 'shift=4,sleep=off' -object "$(memory all 2G)" -numa 'node,memdev=all') ;;
  *) die "unknown machine '$machine'; use numa or counted" ;;
esac

work=$(mktemp -d)
children=()
trap 'kill "${children[@]}" 2>/dev/null || true; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

mkdir -p "$work/root/bin"
cp "$usr/bin/busybox" "$work/root/bin/"
install -m 755 "$(dirname "$0")/init.sh" "$work/root/init"
echo "cd ${PWD@Q} && exec ${*@Q}" >"$work/root/job"
(cd "$work/root" && find . | "$usr/bin/busybox" cpio -o -H newc 2>/dev/null) >"$work/initrd"

"${debian[@]}" "$usr/libexec/virtiofsd" --socket-path "$work/files" --shared-dir / --readonly --cache always \
  --sandbox none --seccomp none --inode-file-handles=never --log-level error &
children+=($!)
until [[ -S $work/files ]]; do
  kill -0 "${children[0]}" 2>/dev/null || die "virtiofsd did not start"
  sleep 0.1
done

# One thread for all CPUs: with one each, the guest can panic while it patches its own code to attach a scheduler.
mkfifo "$work/console"
QEMU_MODULE_DIR=$libraries/qemu timeout --foreground --kill-after 5 "$seconds" \
  "${debian[@]}" "$usr/bin/qemu-system-x86_64" -L "$usr/share/qemu" -L "$usr/share/seabios" \
  -nodefaults -no-user-config -display none -no-reboot -nic none -serial stdio \
  -accel tcg,thread=single -cpu Nehalem -m 2G "${shape[@]}" \
  -chardev "socket,id=files,path=$work/files" -device vhost-user-fs-pci,chardev=files,tag=host,bus=pci.0 \
  -kernel "$kernel" -initrd "$work/initrd" \
  -append 'console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable no_timer_check berth.guest' \
  </dev/null >"$work/console" &
children+=($!)
sed -u 's/\r$//' <"$work/console" | tee "$work/log" &
wait $!

# QEMU exits 0 after a panic too.
grep -q '^guest exit status: ' "$work/log" || die "the guest crashed, or did not finish in $seconds s"
grep -qx 'guest exit status: 0' "$work/log"
