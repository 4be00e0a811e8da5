# Except for evictions, no webhook is called for an object that names neither Berth nor a GPU.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "berth.named" (list "berth" .) | nindent 2 }}
  {{- if eq .Values.certificate.source "certManager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/berth-webhook
  {{- end }}
webhooks:
  # First, so that the next webhook sees the request that this one writes.
  - name: adoption.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/adoption" .) | nindent 6 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    namespaceSelector:
      matchLabels: {berth.dev/adopt: "true"}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          object.metadata.?annotations.orValue({}).exists(k, k in ['gpu-memory', 'gpu-fraction'])
          || (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
          c.?resources.?limits.orValue({}).exists(k,
          (k.startsWith('nvidia.com/') || k.startsWith('volcano.sh/vgpu')) && string(c.resources.limits[k]) != '0'))
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
  # CREATE only: on UPDATE, an operator outage would keep Jobs from completing.
  - name: pods.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/pods" .) | nindent 6 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    matchConditions:
      - name: names-berth
        expression: object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    sideEffects: None
    admissionReviewVersions: [v1]
  # Without it Kubernetes refuses a second "kubectl apply" of a pod that Berth has changed. So it may fail open.
  - name: reapplied-pods.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/reapplied-pods" .) | nindent 6 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
    matchConditions:
      - name: another-writer-changes-the-spec-of-a-pod-of-berths
        expression: >-
          request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:berth-operator'
          && 'berth.dev/containers' in oldObject.metadata.?annotations.orValue({})
          && object.spec != oldObject.spec
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: ephemeral-containers.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/ephemeral-containers" .) | nindent 6 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
    matchConditions:
      - name: is-berths
        expression: object.metadata.?annotations.orValue({}).exists(k, k in ['berth.dev/vram', 'berth.dev/gpus'])
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: arrivals.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/arrivals" .) | nindent 6 }}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE], resources: [gpuworkloads]}
    objectSelector:
      matchExpressions: [{key: berth.dev/mirror-of, operator: DoesNotExist}]
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "berth.named" (list "berth" .) | nindent 2 }}
  {{- if eq .Values.certificate.source "certManager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/berth-webhook
  {{- end }}
webhooks:
  - name: gpuworkloads.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/gpuworkloads" .) | nindent 6 }}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gpuworkloads]}
    objectSelector:
      matchExpressions: [{key: berth.dev/mirror-of, operator: DoesNotExist}]
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
  # It fails open, and a GpuQueue's Ready condition names what was written meanwhile.
  - name: gpuqueues.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/gpuqueues" .) | nindent 6 }}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gpuqueues]}
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: powerpolicies.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/powerpolicies" .) | nindent 6 }}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [powerpolicies]}
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  # It fails open, and kubectl berth doctor finds what was written meanwhile.
  - name: namespaces.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/namespaces" .) | nindent 6 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}
    matchConditions:
      - name: names-berth
        expression: >-
          object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.metadata.?labels.orValue({}).exists(k, k.startsWith('berth.dev/'))
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  # An Eviction says nothing of its pod, so this one sees them all. It fails open, so a drain never depends on Berth.
  - name: evictions.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/evictions" .) | nindent 6 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
    matchConditions:
      - name: not-berths-own
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:berth-operator'
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
  # Berth's preStop hook keeps SIGTERM back for a checkpoint. This does the same for a pod that could not be given the hook.
  - name: deletions.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/deletions" .) | nindent 6 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}
    matchConditions:
      - name: runs-with-a-signal-and-no-hook
        expression: >-
          'berth.dev/checkpoint-signal' in oldObject.metadata.?annotations.orValue({})
          && oldObject.?status.?phase.orValue('') == 'Running' && !has(oldObject.metadata.deletionTimestamp)
          && !oldObject.spec.containers.exists(c, 'berth-prestop' in c.?lifecycle.?preStop.?exec.?command.orValue([]))
      - name: not-forced
        expression: request.options.?gracePeriodSeconds.orValue(1) != 0
      - name: not-berths-own
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:berth-operator'
    failurePolicy: Ignore
    timeoutSeconds: 30
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
  # The rest only say early what the pod webhook would say later, so they may fail open.
  - name: templates.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/templates" .) | nindent 6 }}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets, daemonsets, replicasets]
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [replicationcontrollers]}
    matchConditions:
      - name: names-berth
        expression: >-
          object.spec.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
      - name: template-or-annotation-changes
        expression: >-
          oldObject == null || object.spec.?template != oldObject.spec.?template
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/')
          && oldObject.metadata.?annotations[?k].orValue('') != object.metadata.annotations[k])
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: cronjobs.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/templates" .) | nindent 6 }}
    rules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs]}
    matchConditions:
      - name: names-berth
        expression: >-
          object.spec.jobTemplate.spec.template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.spec.jobTemplate.?metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
      - name: template-or-annotation-changes
        expression: >-
          oldObject == null || object.spec.jobTemplate != oldObject.spec.jobTemplate
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/')
          && oldObject.metadata.?annotations[?k].orValue('') != object.metadata.annotations[k])
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: adopted-templates.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/templates" .) | nindent 6 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets]}
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}
    namespaceSelector:
      matchLabels: {berth.dev/adopt: "true"}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          object.spec.template.?metadata.?annotations.orValue({}).exists(k, k in ['gpu-memory', 'gpu-fraction'])
          || (object.spec.template.spec.?containers.orValue([]) + object.spec.template.spec.?initContainers.orValue([])).exists(c,
          c.?resources.?limits.orValue({}).exists(k,
          (k.startsWith('nvidia.com/') || k.startsWith('volcano.sh/vgpu')) && string(c.resources.limits[k]) != '0'))
      - name: template-changes
        expression: oldObject == null || object.spec.template != oldObject.spec.template
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: adopted-cronjobs.berth.dev
    clientConfig: {{- include "berth.clientConfig" (list "/templates" .) | nindent 6 }}
    rules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs]}
    namespaceSelector:
      matchLabels: {berth.dev/adopt: "true"}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          object.spec.jobTemplate.spec.template.?metadata.?annotations.orValue({}).exists(k, k in ['gpu-memory', 'gpu-fraction'])
          || (object.spec.jobTemplate.spec.template.spec.?containers.orValue([]) + object.spec.jobTemplate.spec.template.spec.?initContainers.orValue([])).exists(c,
          c.?resources.?limits.orValue({}).exists(k,
          (k.startsWith('nvidia.com/') || k.startsWith('volcano.sh/vgpu')) && string(c.resources.limits[k]) != '0'))
      - name: template-changes
        expression: oldObject == null || object.spec.jobTemplate != oldObject.spec.jobTemplate
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
