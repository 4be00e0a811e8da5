# On the nodes labelled pool=inference, keep 512Mi of each GPU ungranted and put at most 8 pods on one.
apiVersion: berth.dev/v1
kind: PowerPolicy
metadata: {name: inference}
spec:
  nodeSelector: {matchLabels: {pool: inference}}
  precedence: 10
  vramHeadroom: 512Mi
  maxPodsPerGpu: 8
