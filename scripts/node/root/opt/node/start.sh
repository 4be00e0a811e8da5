#!/bin/sh
# Makes the guest a node, then runs each line that the host sends over the second serial port.
# It is the init process, or a service of systemd's when the kubelet is to use systemd for its cgroups.
set -eu
export PATH=/usr/sbin:/usr/bin:/opt/sim/bin

if [ $$ = 1 ]; then
  mount -t proc proc /proc
  mount -t sysfs sysfs /sys
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mount -t tmpfs tmpfs /run
  mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
  mount --make-rshared /
else
  sed -i 's/SystemdCgroup = false/SystemdCgroup = true/' /etc/containerd/config.toml
  sed -i 's/cgroupDriver: cgroupfs/cgroupDriver: systemd/' /etc/kubernetes/kubelet.yaml
fi

rm -r /var/run
ln -s /run /var/run
depmod
modprobe -a overlay virtio_net bridge veth
hostname guest
ip link set lo up
# The pods share QEMU's network, so they reach the API server's Service address with no kube-proxy.
ip link add cni0 type bridge
ip link set cni0 address "$(cat /sys/class/net/eth0/address)"
ip link set eth0 master cni0
ip link set eth0 up
ip link set cni0 up
ip address add 10.96.0.15/16 dev cni0
ip route add default via 10.96.0.2

berth-simctl create /run/gpu guest t4 1
chmod 666 /run/gpu

# The driver is where the GPU Operator's container would have put it.
driver=/run/nvidia/driver/usr/lib/x86_64-linux-gnu
mkdir -p "$driver" /var/jobs
for library in libcuda libnvidia-ml; do
  cp "/opt/sim/lib/$library.so.1" "$driver/$library.so.580.82.07"
  ln -s "$library.so.580.82.07" "$driver/$library.so.1"
done
mknod -m 666 /dev/nvidia0 c 1 3
mknod -m 666 /dev/nvidia1 c 1 5
chmod 777 /var/jobs
# Emulated, these two would take most of the CPU from the pods.
export GOGC=800
containerd &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
for image in /opt/images/*.tar; do
  ctr --timeout 0 --connect-timeout 5m --namespace k8s.io images import "$image"
done
/opt/node/kubelet.sh

exec <>/dev/ttyS1 >&0
stty raw -echo
echo "::status 0"
while read -r line; do
  sh -c "$line" </dev/null 2>&1 && status=0 || status=$?
  printf '\n::status %s\n' "$status"
done
