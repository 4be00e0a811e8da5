{{- if eq .Values.certificate.source "self" -}}
# The operator fills this. It is made here so that the operator needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata: {{- include "berth.namespaced" (list "berth-webhook-tls" .) | nindent 2 }}
{{- else }}
{{- $host := include "berth.webhookHost" . -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "berth.namespaced" (list "berth-webhook" .) | nindent 2 }}
spec:
  secretName: berth-webhook-cert-manager
  commonName: berth-webhook
  {{ if regexMatch "^[0-9.]+$|:" $host }}ipAddresses{{ else }}dnsNames{{ end }}: [{{ $host | quote }}]
  privateKey: {encoding: PKCS8}
  issuerRef: {{ .Values.certificate.issuerRef | default (dict "kind" "Issuer" "name" "berth-ca") | toJson }}
{{- if not .Values.certificate.issuerRef }}
---
# A lasting CA, so that the API server goes on trusting the old certificate while a renewed one reaches the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "berth.namespaced" (list "berth-self-signed" .) | nindent 2 }}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "berth.namespaced" (list "berth-ca" .) | nindent 2 }}
spec:
  isCA: true
  commonName: berth-ca
  duration: 87600h
  secretName: berth-ca
  privateKey: {rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: berth-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "berth.namespaced" (list "berth-ca" .) | nindent 2 }}
spec: {ca: {secretName: berth-ca}}
{{- end }}
{{- end }}
