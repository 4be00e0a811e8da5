# Two research teams divide one part of the cluster, and production has another. A parent comes before its children.
apiVersion: berth.dev/v1
kind: GpuQueue
metadata:
  name: production
spec:
  namespaces: [serving]
  guarantee: 8
  models:
    H100: {guarantee: 4}
---
apiVersion: berth.dev/v1
kind: GpuQueue
metadata:
  name: research
spec:
  limit: 24
  minRuntime: 5m
---
apiVersion: berth.dev/v1
kind: GpuQueue
metadata:
  name: vision
spec:
  parent: research
  namespaces: [vision, vision-dev]
  guarantee: 4
  weight: 2
---
apiVersion: berth.dev/v1
kind: GpuQueue
metadata:
  name: speech
spec:
  parent: research
  namespaceSelector:
    matchLabels: {team: speech}
  guarantee: 4
