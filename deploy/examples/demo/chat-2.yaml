# An urgent service that fits on a T4 only if the render is preempted.
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: chat-2}
spec:
  vram: 6Gi
  priority: 10
  template:
    spec:
      containers:
        - name: main
          image: example.invalid/chat
          command: [berth-sim, --vram, 6Gi]
