# Serves a model with vLLM on a part of a GPU.
apiVersion: apps/v1
kind: Deployment
metadata: {name: vllm}
spec:
  selector: {matchLabels: {app: vllm}}
  template:
    metadata:
      labels: {app: vllm}
      annotations:
        berth.dev/vram: 12Gi
        berth.dev/priority: "10"
    spec:
      containers:
        - name: server
          image: example.invalid/vllm-openai # vLLM's own image, or any that has vllm
          command: [vllm, serve, Qwen/Qwen2.5-1.5B-Instruct]
          # Without this flag, vLLM takes 90% of the whole GPU.
          args: ["--gpu-memory-utilization=$(BERTH_VRAM_FRACTION)"]
          ports: [{name: http, containerPort: 8000}]
          readinessProbe: {httpGet: {path: /health, port: http}}
