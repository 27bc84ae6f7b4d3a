{{- define "inferd.name" -}}
{{- ternary .Release.Name (print .Release.Name "-inferd") (contains "inferd" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "inferd.selector" -}}
app.kubernetes.io/name: inferd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "inferd.metadata" -}}
name: {{ include "inferd.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "inferd.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "inferd.scheme" -}}
{{- ternary "http" "https" (empty .Values.tls.secret) -}}
{{- end }}

{{/* What the server and the init container have in common. */}}
{{- define "inferd.container" -}}
{{- $usualTag := print .Chart.AppVersion (ternary "-cuda" "" (gt (int .Values.gpu.count) 0)) -}}
image: {{ print .Values.image.repository ":" (.Values.image.tag | default $usualTag) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}

{{- define "inferd.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if gt (int .Values.gpu.count) 0 }}
{{- $_ := merge $resources (dict "limits" (dict .Values.gpu.resource .Values.gpu.count)) }}
{{- end }}
{{- toYaml $resources }}
{{- end }}

{{/* The user's options, over those that other values imply. */}}
{{- define "inferd.flags" -}}
{{- $options := dict "drain-delay" .Values.drain.delaySeconds "drain-timeout" .Values.drain.timeoutSeconds }}
{{- if gt (int .Values.gpu.count) 0 }}
{{- $_ := set $options "device" "cuda" }}
{{- end }}
{{- if .Values.grpc.enabled }}
{{- $_ := set $options "grpc-port" 8001 }}
{{- end }}
{{- if .Values.apiKeys.secret }}
{{- $_ := set $options "api-key-file" "/secrets/api/keys" }}
{{- end }}
{{- if .Values.tls.secret }}
{{- $_ := merge $options (dict "tls-cert" "/secrets/tls/tls.crt" "tls-key" "/secrets/tls/tls.key") }}
{{- end }}
{{- range $name, $value := .Values.options }}
{{- if has $name (list "host" "port" "grpc-port" "drain-delay" "drain-timeout") }}
{{- fail (print "options." $name " is the chart's to set; see service.port, grpc and drain") }}
{{- end }}
{{- $_ := set $options $name $value }}
{{- end }}
{{- range $name, $value := $options }}
{{- /* As JSON, a large number keeps its digits. */}}
- {{ print "--" $name "=" (ternary $value (toJson $value) (kindIs "string" $value)) | quote }}
{{- end }}
{{- end }}
