# Two replicas that may share one GPU. The annotations go on the pod template.
apiVersion: apps/v1
kind: Deployment
metadata: {name: embeddings}
spec:
  replicas: 2
  selector: {matchLabels: {app: embeddings}}
  template:
    metadata:
      labels: {app: embeddings}
      annotations:
        berth.dev/vram: 2Gi
        berth.dev/priority: "10"
    spec:
      containers:
        - name: main
          image: example.invalid/embeddings
          command: [berth-sim, --vram, 2Gi]
