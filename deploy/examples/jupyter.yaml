# A notebook server with 8Gi of a GPU.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: jupyter}
spec:
  selector: {matchLabels: {app: jupyter}}
  template:
    metadata:
      labels: {app: jupyter}
      annotations:
        berth.dev/vram: 8Gi
        # A kernel's variables cannot be saved, so the notebook must not be evicted. docs/freezing.md has another way.
        berth.dev/preemptible: "false"
    spec:
      containers:
        - name: notebook
          image: example.invalid/pytorch-notebook # any image with JupyterLab
          ports: [{name: http, containerPort: 8888}]
          volumeMounts: [{name: work, mountPath: /home/jovyan/work}]
  volumeClaimTemplates:
    - metadata: {name: work}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
