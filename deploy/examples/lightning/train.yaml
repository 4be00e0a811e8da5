# Trains with Lightning. First: kubectl create configmap lightning --from-file=train.py
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: lightning}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: lightning}
spec:
  vram: 2Gi
  checkpoint: {signal: SIGUSR1, grace: 1m}
  template:
    spec:
      containers:
        - name: main
          image: example.invalid/pytorch # any image with PyTorch for CUDA and Lightning
          command: [python, /app/train.py, /ckpt/last.ckpt, "100000"]
          volumeMounts:
            - {name: app, mountPath: /app}
            - {name: ckpt, mountPath: /ckpt}
      volumes:
        - {name: app, configMap: {name: lightning}}
        - {name: ckpt, persistentVolumeClaim: {claimName: lightning}}
