# Stands in for the GPU Operator's spec. The driver has only the first of its two GPUs, so no pod may get the second.
cdiVersion: 0.5.0
kind: management.nvidia.com/gpu
devices:
  - name: all
    containerEdits:
      deviceNodes: [{path: /dev/nvidia0}, {path: /dev/nvidia1}]
containerEdits:
  env: [BERTH_SIM_NODE=/dev/gpu, BERTH_SIM_HOST_PROC=/dev/gpu-proc, BERTH_SIM_DEVICES=0]
  mounts:
    - {hostPath: /run/gpu, containerPath: /dev/gpu, options: [bind, rw]}
    - {hostPath: /proc, containerPath: /dev/gpu-proc, options: [bind, ro]}
    - hostPath: /run/nvidia/driver/usr/lib/x86_64-linux-gnu/libcuda.so.580.82.07
      containerPath: /usr/lib/x86_64-linux-gnu/libcuda.so.1
      options: [bind, ro]
