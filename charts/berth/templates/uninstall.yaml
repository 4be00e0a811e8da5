{{- /* Runs after the rest has gone, with rights that exist only while it does. */}}
{{- define "berth.hook" -}}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: {{ . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.namespaced" (list "berth-uninstall" .) | nindent 2 }}
  {{- include "berth.hook" 0 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.named" (list "berth-uninstall" .) | nindent 2 }}
  {{- include "berth.hook" 0 | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, patch]}
  - {apiGroups: [""], resources: [pods/status, nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [berth.dev], resources: [gpuworkloads, gpunodes], verbs: [list, delete]}
  # To record what was used since the operator's last round.
  - {apiGroups: [berth.dev], resources: [gpunodehistories, clustergpuusages], verbs: [get, list, create, update]}
  - {apiGroups: [berth.dev], resources: [gpunodehistories], verbs: [delete]}
  - {apiGroups: [berth.dev], resources: [gpuusages], verbs: [get, create, patch]}
  - {apiGroups: [berth.dev], resources: [gpuworkloads/status], verbs: [patch]}
  # To know the queue of each namespace in the last usage.
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  - {apiGroups: [berth.dev], resources: [gpuqueues], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth-operator], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "berth.named" (list "berth-uninstall" .) | nindent 2 }}
  {{- include "berth.hook" 0 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-uninstall}
subjects: [{kind: ServiceAccount, name: berth-uninstall, namespace: {{ .Release.Namespace | quote }}}]
---
# To delete the placeholders.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.namespaced" (list "berth-uninstall" .) | nindent 2 }}
  {{- include "berth.hook" 0 | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.namespaced" (list "berth-uninstall" .) | nindent 2 }}
  {{- include "berth.hook" 0 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-uninstall}
subjects: [{kind: ServiceAccount, name: berth-uninstall, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "berth.namespaced" (list "berth-uninstall" .) | nindent 2 }}
  {{- include "berth.hook" 1 | nindent 2 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    spec:
      serviceAccountName: berth-uninstall
      restartPolicy: Never
      {{- include "berth.operatorPod" . | nindent 6 }}
      containers:
        - name: uninstall
          {{- include "berth.operatorContainer" . | nindent 10 }}
          command: [berth-operator, uninstall, "--namespace={{ .Release.Namespace }}"]
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
