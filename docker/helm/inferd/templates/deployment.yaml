{{- if not (or .Values.models.volume .Values.models.pull) }}
{{- fail "there is nothing to serve; set models.volume, or models.pull" }}
{{- end }}
{{- $scheme := include "inferd.scheme" . | upper }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "inferd.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {{- toYaml .Values.rollingUpdate | nindent 6 }}
  selector:
    matchLabels: {{- include "inferd.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "inferd.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drain.delaySeconds .Values.drain.timeoutSeconds 10 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.podSpec }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- if .Values.models.pull }}
      initContainers:
        - name: pull
          {{- include "inferd.container" . | nindent 10 }}
          args: {{ concat (list "pull" "--repository=/models") .Values.models.pull | toJson }}
          env: {{- toYaml .Values.models.pullEnv | nindent 12 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: models, mountPath: /models, subPath: {{ quote .Values.models.subPath }}}
      {{- end }}
      containers:
        - name: inferd
          {{- include "inferd.container" . | nindent 10 }}
          args:
            - serve
            - /models
            {{- include "inferd.flags" . | trim | nindent 12 }}
          env: {{- toYaml .Values.env | nindent 12 }}
          ports:
            - {name: api, containerPort: 8000}
            {{- if .Values.grpc.enabled }}
            - {name: grpc, containerPort: 8001}
            {{- end }}
          startupProbe:
            httpGet: {path: /v2/health/live, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: {{ div .Values.probes.startupSeconds 2 | max 1 }}
            timeoutSeconds: {{ .Values.probes.timeoutSeconds }}
          livenessProbe:
            httpGet: {path: /v2/health/live, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: {{ .Values.probes.timeoutSeconds }}
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: {{ .Values.probes.timeoutSeconds }}
          resources: {{- include "inferd.resources" . | nindent 12 }}
          volumeMounts:
            - {name: models, mountPath: /models, subPath: {{ quote .Values.models.subPath }}, readOnly: true}
            - {name: snapshots, mountPath: /var/tmp}
            {{- if .Values.apiKeys.secret }}
            - {name: api-keys, mountPath: /secrets/api, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: models
          {{- .Values.models.volume | default (dict "emptyDir" dict) | toYaml | nindent 10 }}
        - name: snapshots
          {{- .Values.snapshotVolume | default (dict "emptyDir" dict) | toYaml | nindent 10 }}
        {{- with .Values.apiKeys.secret }}
        - {name: api-keys, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.tls.secret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
