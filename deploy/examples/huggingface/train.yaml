# Trains with the Hugging Face Trainer. First: kubectl create configmap huggingface --from-file=train.py
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: huggingface}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: huggingface}
spec:
  vram: 2Gi
  checkpoint: {signal: SIGUSR1, grace: 1m}
  template:
    spec:
      containers:
        - name: main
          image: example.invalid/pytorch # any image with PyTorch for CUDA, transformers and accelerate
          command: [python, /app/train.py, /ckpt, "100000"]
          volumeMounts:
            - {name: app, mountPath: /app}
            - {name: ckpt, mountPath: /ckpt}
      volumes:
        - {name: app, configMap: {name: huggingface}}
        - {name: ckpt, persistentVolumeClaim: {claimName: huggingface}}
