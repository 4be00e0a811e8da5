# A step of an Argo workflow with 10Gi of a GPU.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {generateName: embed-}
spec:
  entrypoint: embed
  templates:
    - name: embed
      metadata:
        annotations:
          berth.dev/vram: 10Gi
          berth.dev/containers: main
      container:
        image: example.invalid/embed
        command: [python, embed.py]
