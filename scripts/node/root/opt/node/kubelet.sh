#!/bin/sh
# Starts the kubelet in the background.
set -eu
exec </dev/null >/dev/console 2>&1
kubelet --config /etc/kubernetes/kubelet.yaml --kubeconfig /etc/kubernetes/kubeconfig \
  --node-ip 10.96.0.15 --housekeeping-interval 5m &
renice -n 7 -p $!
echo $! >/run/kubelet.pid
