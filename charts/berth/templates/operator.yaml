{{- $self := eq .Values.certificate.source "self" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.namespaced" (list "berth-operator" .) | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: berth-operator}
  {{- if .Values.operator.hostNetwork }}
  # A second pod could not have the host's ports.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  template:
    metadata:
      {{- $labels := include "berth.labels" . | fromYaml | merge (dict "app.kubernetes.io/name" "berth-operator") }}
      {{- $annotations := dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp" }}
      labels: {{- merge $labels .Values.operator.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict) .Values.operator.podAnnotations $annotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: berth-operator
      {{- include "berth.operatorPod" . | nindent 6 }}
      topologySpreadConstraints:
        {{- with .Values.operator.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: berth-operator}
        {{- end }}
      containers:
        - name: operator
          {{- include "berth.operatorContainer" . | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --webhook-address=0.0.0.0
            - --webhook-port={{ .Values.webhook.port }}
            - --metrics-address=0.0.0.0
            - --metrics-port={{ .Values.monitoring.port }}
            {{- if $self }}
            - --webhook-host={{ include "berth.webhookHost" . }}
            {{- else }}
            - --tls-cert-file=/etc/berth/tls/tls.crt
            - --tls-key-file=/etc/berth/tls/tls.key
            {{- end }}
            - --gpu-injection={{ .Values.gpu.injection }}
            {{- if kindIs "string" .Values.gpu.runtimeClass }}
            - {{ print "--runtime-class=" .Values.gpu.runtimeClass | quote }}
            {{- end }}
            {{- with .Values.gpu.cdiKind }}
            - {{ print "--cdi-kind=" . | quote }}
            {{- end }}
            - --max-priority={{ int64 .Values.scheduling.maxPriority }}
            - --max-checkpoint-grace={{ .Values.scheduling.maxCheckpointGrace }}
            - --max-termination-grace={{ .Values.scheduling.maxTerminationGrace }}
            - --placement={{ .Values.scheduling.placement }}
            - --backfill-window={{ .Values.scheduling.backfillWindow }}
            {{- with .Values.scheduling.gangTimeout }}
            - --gang-timeout={{ . }}
            {{- end }}
            {{- with .Values.scheduling.topologyLabels }}
            - --topology-labels={{ join "," . }}
            {{- end }}
            {{- range $key, $value := .Values.agent.nodeSelector }}
            - {{ print "--gpu-node-selector=" $key "=" $value | quote }}
            {{- end }}
            {{- if ne .Values.autoscaling.autoscaler "auto" }}
            - --autoscaler={{ .Values.autoscaling.autoscaler }}
            {{- end }}
            {{- range $key, $value := .Values.autoscaling.nodeSelector }}
            - {{ print "--autoscaler-node-selector=" $key "=" $value | quote }}
            {{- end }}
            - {{ print "--kubelet-root=" .Values.agent.kubeletRoot | quote }}
            - {{ print "--agent-image=" (include "berth.image" (list "berth-agent" .)) | quote }}
            - {{ print "--agent-options=" (include "berth.agentOptions" . | fromYaml | toJson) | quote }}
            {{- range .Values.operator.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            - {name: metrics, containerPort: {{ .Values.monitoring.port }}}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          # Goes on answering while the Service takes the pod off its list.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if not $self }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if not $self }}
        - {name: tls, secret: {secretName: berth-webhook-cert-manager}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "berth.namespaced" (list "berth-webhook" .) | nindent 2 }}
spec:
  selector: {app.kubernetes.io/name: berth-operator}
  ports: [{name: webhook, port: 443, targetPort: webhook}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "berth.namespaced" (list "berth-operator" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: berth-operator}
