# Two ranks that start together and checkpoint together. A preemption uses up none of the Job's retries.
# First: kubectl create configmap train-gang --from-file=train.py
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: train-gang}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
# Gives rank 0 the address train-gang-0.train-gang.
apiVersion: v1
kind: Service
metadata: {name: train-gang}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {batch.kubernetes.io/job-name: train-gang}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train-gang}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  template:
    metadata:
      annotations:
        berth.dev/gpus: "1"
        berth.dev/gang-size: "2"
        berth.dev/checkpoint-signal: SIGUSR1
        berth.dev/checkpoint-grace: 1m
    spec:
      restartPolicy: Never
      subdomain: train-gang
      containers:
        - name: main
          image: example.invalid/pytorch # any image with Python 3.9 or later and PyTorch for CUDA
          command: [python, /app/train.py, /ckpt/state.pt, "100000"]
          env:
            - {name: MASTER_ADDR, value: train-gang-0.train-gang}
            - {name: MASTER_PORT, value: "29500"}
            - {name: WORLD_SIZE, value: "2"}
          volumeMounts:
            - {name: app, mountPath: /app}
            - {name: ckpt, mountPath: /ckpt}
      volumes:
        - {name: app, configMap: {name: train-gang}}
        - {name: ckpt, persistentVolumeClaim: {claimName: train-gang}}
