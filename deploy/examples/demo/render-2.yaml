# A second render, for which a T4 has no room beside the first.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: render-2}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: render-2}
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
      volumes: [{name: ckpt, persistentVolumeClaim: {claimName: render-2}}]
