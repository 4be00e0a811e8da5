# A KServe predictor with 6Gi of a GPU.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata: {name: classifier}
spec:
  predictor:
    # On the InferenceService itself, these would also reach a transformer's pods.
    annotations:
      berth.dev/vram: 6Gi
      berth.dev/priority: "10"
      berth.dev/containers: kserve-container
    containers:
      - name: kserve-container
        image: example.invalid/classifier
