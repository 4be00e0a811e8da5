apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.namespaced" (list "berth-operator" .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.named" (list "berth-operator" .) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  # Berth applies what these say about GPUs, because its pods' GPU limits are zero.
  - {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list, watch]}
  # To withdraw a grant, and to fail the replacement of a Job's pod that overran its grant.
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # To know which Jobs have a podFailurePolicy, and how many completions a gang has left.
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  # To read the size of a gang. None of these needs to be installed.
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, mpijobs], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get]}
  - {apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh, scheduling.run.ai], resources: [podgroups], verbs: [get]}
  # To keep an adopted gang whose size is an annotation of its controller.
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get]}
  # To find Cluster Autoscaler, and to mark Nodes for an autoscaler.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # To find the Deployment that is told about its pod's overrun.
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  # To give a pod its GPUs by DRA. From Kubernetes 1.36 on, writing an allocation also needs the last of these.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, create]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [patch]}
  # To choose how containers get their GPUs.
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], resourceNames: [nvidia], verbs: [get]}
  # To know on which nodes a DRA driver hands out the GPUs.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [berth.dev]
    resources: [gpuworkloads, gpunodes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [berth.dev]
    resources: [gpunodehistories, clustergpuusages, gpuusages]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [berth.dev]
    resources: [gpuqueues, powerpolicies]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [gpuworkloads/status, gpuworkloads/finalizers, gpuqueues/status, powerpolicies/status]
    verbs: [update, patch]
  {{- if eq .Values.certificate.source "self" }}
  # To publish the certificate that the API server must trust.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [get, patch]
  {{- end }}
  # Not a real resource: the admission policies ask for this verb.
  - apiGroups: [berth.dev]
    resources: [guards]
    verbs: [override]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "berth.named" (list "berth-operator" .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.namespaced" (list "berth-operator" .) | nindent 2 }}
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-operator]
    verbs: [get, update, patch]
  {{- if eq .Values.certificate.source "self" }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [berth-webhook-tls]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.namespaced" (list "berth-operator" .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.namespaced" (list "berth-agent" .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.named" (list "berth-agent" .) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [berth.dev]
    resources: [gpunodes]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [gpunodes/status]
    verbs: [update, patch]
  # With the DaemonSet, this tells an agent that is stopped whether another will follow it.
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "berth.named" (list "berth-agent" .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects: [{kind: ServiceAccount, name: berth-agent, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.namespaced" (list "berth-agent" .) | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, patch]
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [berth-agent], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.namespaced" (list "berth-agent" .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-agent}
subjects: [{kind: ServiceAccount, name: berth-agent, namespace: {{ .Release.Namespace | quote }}}]
