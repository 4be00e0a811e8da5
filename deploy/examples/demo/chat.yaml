# A small, urgent service.
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: chat}
spec:
  vram: 2Gi
  priority: 10
  template:
    spec:
      containers:
        - name: main
          image: example.invalid/chat
          command: [berth-sim, --vram, 2Gi]
