groups:
  - name: inferd
    rules:
      - alert: InferdDown
        expr: up{job="inferd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."

      - alert: InferdModelNotReady
        expr: max by (instance, model) (inferd_model_ready) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot serve {{ $labels.model }}."
          description: POST /v2/repository/index gives the cause.

      - alert: InferdDeviceDown
        expr: inferd_device_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.device }}."
          description: The log and `inferd doctor` give the cause.

      - alert: InferdRequestsFailing
        # A client's own mistakes, and clients that leave, do not count.
        expr: |
          sum by (model) (rate(inferd_request_errors_total{reason=~"internal|unavailable|deadline"}[5m]))
            / sum by (model) (rate(inferd_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.model }} fail."

      - alert: InferdQueueSlow
        expr: |
          histogram_quantile(0.95, sum by (model, le) (rate(inferd_queue_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.model }} wait {{ $value | humanizeDuration }} for a run."
          description: Add replicas, devices or instances.

      - alert: InferdRunnerRestarting
        expr: sum by (instance, device, cause) (increase(inferd_runner_restarts_total[15m])) > 2
        labels: {severity: warning}
        annotations:
          summary: "The runner of {{ $labels.device }} on {{ $labels.instance }} keeps restarting ({{ $labels.cause }})."

      - alert: InferdModelLeftTheGpu
        expr: increase(inferd_model_fallbacks_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} on {{ $labels.instance }} has moved to the CPU."

      - alert: InferdGpuMemoryFull
        expr: inferd_gpu_memory_used_bytes / inferd_gpu_memory_total_bytes > 0.95
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
