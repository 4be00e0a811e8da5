{{/* A cluster has one Berth, so names are fixed and do not carry the release's. */}}

{{- define "berth.labels" -}}
app.kubernetes.io/part-of: berth
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* These three take (list NAME .) */}}
{{- define "berth.named" -}}
name: {{ first . }}
labels: {{- include "berth.labels" (last .) | nindent 2 }}
{{- end }}

{{- define "berth.namespaced" -}}
namespace: {{ (last .).Release.Namespace | quote }}
{{ include "berth.named" . }}
{{- end }}

{{- define "berth.image" -}}
{{- $root := last . -}}
{{ $root.Values.image.registry | trimSuffix "/" }}/{{ first . }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}
{{- end }}

{{/* Takes (list PATH .) */}}
{{- define "berth.clientConfig" -}}
{{- $root := last . -}}
{{- if $root.Values.webhook.url -}}
url: {{ print $root.Values.webhook.url (first .) | quote }}
{{- else -}}
service: {namespace: {{ $root.Release.Namespace | quote }}, name: berth-webhook, path: {{ first . }}}
{{- end -}}
{{- end }}

{{- define "berth.webhookHost" -}}
{{- if .Values.webhook.url -}}
{{ (urlParse .Values.webhook.url).hostname }}
{{- else -}}
berth-webhook.{{ .Release.Namespace }}.svc
{{- end -}}
{{- end }}

{{- define "berth.logEnv" -}}
- {name: BERTH_LOG_FORMAT, value: {{ .Values.logs.format }}}
- {name: BERTH_LOG_LEVEL, value: {{ .Values.logs.level }}}
{{- end }}

{{- define "berth.pullSecrets" -}}
[{{ range $i, $name := .Values.image.pullSecrets }}{{ if $i }}, {{ end }}{name: {{ $name | quote }}}{{ end }}]
{{- end }}

{{/* The pod and the container of whatever runs the operator's image. */}}
{{- define "berth.operatorPod" -}}
imagePullSecrets: {{ include "berth.pullSecrets" . }}
nodeSelector: {{ toJson .Values.operator.nodeSelector }}
tolerations: {{ toJson .Values.operator.tolerations }}
{{- with .Values.operator.affinity }}
affinity: {{ toJson . }}
{{- end }}
{{- with .Values.operator.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
{{- if .Values.operator.hostNetwork }}
hostNetwork: true
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "berth.operatorContainer" -}}
image: {{ include "berth.image" (list "berth-operator" .) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.operator.resources }}
env:
  {{- include "berth.logEnv" . | nindent 2 }}
  - {name: BERTH_JAVA_OPTS, value: "-XX:MaxRAMPercentage=65"}
  {{- with .Values.operator.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What the operator's --agent-options takes. */}}
{{- define "berth.agentOptions" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
imagePullSecrets: {{ include "berth.pullSecrets" . }}
tolerations: {{ toJson .Values.agent.tolerations }}
{{- range $key, $value := pick .Values.agent "affinity" "podAnnotations" "podLabels" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
resources: {{ toJson .Values.agent.resources }}
priorityClassName: {{ .Values.agent.priorityClassName | quote }}
driverLibraryDir: {{ .Values.agent.driverLibraryDir | quote }}
metricsPort: {{ .Values.monitoring.port }}
volumes: {{ toJson .Values.agent.extraVolumes }}
volumeMounts: {{ toJson .Values.agent.extraVolumeMounts }}
env: {{ concat (include "berth.logEnv" . | fromYamlArray) .Values.agent.extraEnv | toJson }}
{{- end }}
