{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "inferd.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The alert rules look for job="inferd".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "inferd.selector" . | nindent 6 }}
  endpoints:
    {{- $usual := dict "port" "api" "path" "/metrics" "scheme" (include "inferd.scheme" .) }}
    - {{ merge (deepCopy .Values.serviceMonitor.endpoint) $usual | toJson }}
{{- end }}
