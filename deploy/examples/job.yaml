# A Job that checkpoints and exits when it is preempted. Preemptions do not count against its backoffLimit.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: finetune}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: finetune}
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        berth.dev/vram: 50%
        berth.dev/checkpoint-signal: SIGUSR1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.invalid/finetune
          command: [berth-sim, --vram, 6Gi, --steps, "100", --state, /ckpt/step, --exit-on-checkpoint]
          volumeMounts: [{name: ckpt, mountPath: /ckpt}]
      volumes: [{name: ckpt, persistentVolumeClaim: {claimName: finetune}}]
