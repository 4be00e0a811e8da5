#!/bin/sh
# Stands in for NVIDIA's container runtime: runc, but a container that asks for a GPU gets the simulated driver.
# The host's /proc goes with it, because a driver knows each process by the host's PID.
set -eu

previous=
for argument in "$@"; do
  if [ "$previous" = --bundle ]; then
    jq 'def bind(from; to; mode): {type: "bind", source: from, destination: to, options: ["bind", mode]};
      if any(.process.env[]; startswith("NVIDIA_VISIBLE_DEVICES=") and (test("=(void|none|)$") | not)) then
        .process.env += ["BERTH_SIM_NODE=/dev/gpu", "BERTH_SIM_HOST_PROC=/dev/gpu-proc"]
        | .mounts += [
            bind("/run/gpu"; "/dev/gpu"; "rw"),
            bind("/proc"; "/dev/gpu-proc"; "ro"),
            bind("/opt/sim/lib/libcuda.so.1"; "/usr/lib/x86_64-linux-gnu/libcuda.so.1"; "ro"),
            bind("/opt/sim/lib/libnvidia-ml.so.1"; "/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1"; "ro")]
      end' "$argument/config.json" >"$argument/config.json.part"
    mv "$argument/config.json.part" "$argument/config.json"
  fi
  previous=$argument
done
exec /usr/sbin/runc "$@"
