{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "inferd.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "inferd.name" . }}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric:
          name: {{ .Values.autoscaling.metric }}
        target:
          type: AverageValue
          averageValue: {{ int .Values.autoscaling.queueMilliseconds }}m
  # Queue time swings far more than load does, so each step is bounded.
  behavior:
    scaleUp:
      policies:
        - {type: Percent, value: 100, periodSeconds: 60}
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
{{- end }}
