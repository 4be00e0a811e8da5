#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: mounts the host's root read-only, runs /job in it, prints its status and powers off.
/bin/busybox --install -s /bin
mkdir /host
if mount -t virtiofs -o ro host /host; then
  mount -t proc proc /host/proc
  mount -t sysfs sysfs /host/sys
  mount -t devtmpfs devtmpfs /host/dev
  mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
  # Not /tmp, where the checkout may be.
  mkdir /host/dev/shm
  mount -t tmpfs tmpfs /host/dev/shm
  chroot /host /bin/sh -c "$(cat /job)"
  echo "guest exit status: $?"
fi
poweroff -f
