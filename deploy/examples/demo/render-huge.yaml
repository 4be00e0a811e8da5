# More than a T4 has.
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: render-huge}
spec:
  vram: 20Gi
  priority: 1
  template:
    spec:
      containers:
        - name: main
          image: example.invalid/render
          command: [berth-sim, --vram, 20Gi]
