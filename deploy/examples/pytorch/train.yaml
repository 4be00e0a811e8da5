# Runs train.py on a real GPU. First: kubectl create configmap train --from-file=train.py
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: train}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: train}
spec:
  vram: 2Gi
  checkpoint: {signal: SIGUSR1, grace: 1m}
  template:
    spec:
      containers:
        - name: main
          image: example.invalid/pytorch # any image with Python 3.9 or later and PyTorch for CUDA
          command: [python, /app/train.py, /ckpt/state.pt, "100000"]
          volumeMounts:
            - {name: app, mountPath: /app}
            - {name: ckpt, mountPath: /ckpt}
      volumes:
        - {name: app, configMap: {name: train}}
        - {name: ckpt, persistentVolumeClaim: {claimName: train}}
