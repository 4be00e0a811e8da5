{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "berth.namespaced" (list "berth" .) | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/part-of: berth}
  podMetricsEndpoints:
    - port: metrics
      # The labels namespace and pod name the workload, not the agent that reports it.
      honorLabels: true
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "berth.namespaced" (list "berth" .) | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.namespaced" (list "berth-dashboard" .) | nindent 2 }}
    {{- merge (dict) .Values.monitoring.labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  berth.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
