apiVersion: v1
kind: Service
metadata:
  {{- include "inferd.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "inferd.selector" . | nindent 4 }}
  ports:
    - name: api
      port: {{ .Values.service.port }}
      targetPort: api
      appProtocol: {{ include "inferd.scheme" . }}
    {{- if .Values.grpc.enabled }}
    - name: grpc
      port: {{ .Values.grpc.port }}
      targetPort: grpc
      appProtocol: {{ ternary "kubernetes.io/h2c" "https" (empty .Values.tls.secret) }}
    {{- end }}
