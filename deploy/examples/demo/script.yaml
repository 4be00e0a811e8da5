# A script that catches no signal and saves nothing. Nothing would create its pod again.
apiVersion: v1
kind: Pod
metadata:
  name: script
  annotations:
    berth.dev/vram: 10Gi
    berth.dev/on-preempt: Freeze
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: example.invalid/script
      command: [berth-sim, --vram, 10Gi, --steps, "20", --step-ms, "500"]
