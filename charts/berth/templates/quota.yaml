# GKE admits pods of these two classes only in a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata: {{- include "berth.namespaced" (list "berth-critical-pods" .) | nindent 2 }}
spec:
  hard: {pods: "100000"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
