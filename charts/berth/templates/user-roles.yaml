# Kubernetes adds these rules to its view, edit and admin roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.named" (list "berth-view" .) | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [gpuworkloads, gpunodes, gpuqueues, powerpolicies, gpuusages, clustergpuusages, gpunodehistories]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.named" (list "berth-edit" .) | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [gpuworkloads]
    verbs: [create, update, patch, delete, deletecollection]
