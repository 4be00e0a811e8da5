# An image render that checkpoints to a volume when it is preempted.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: render}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: render}
spec:
  vram: 10Gi
  priority: 1
  checkpoint: {signal: SIGUSR1, grace: 30s}
  template:
    spec:
      containers:
        - name: main
          image: example.invalid/render
          command: [berth-sim, --vram, 10Gi, --steps, "30", --step-ms, "500", --state, /ckpt/step]
          volumeMounts: [{name: ckpt, mountPath: /ckpt}]
      volumes: [{name: ckpt, persistentVolumeClaim: {claimName: render}}]
