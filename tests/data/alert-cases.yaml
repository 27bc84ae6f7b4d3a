# For `promtool test rules`: half an hour in which everything goes wrong.
rule_files: [../../docker/monitoring/alerts.yaml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="inferd"}', values: 0x30}
      - {series: 'inferd_model_ready{model="m"}', values: 0x30}
      - {series: 'inferd_device_up{device="cuda:0"}', values: 0x30}
      - {series: 'inferd_requests_total{model="m"}', values: 0+100x30}
      - {series: 'inferd_request_errors_total{model="m",reason="deadline"}', values: 0+2x30}
      - {series: 'inferd_queue_duration_seconds_bucket{model="m",le="1"}', values: 0+50x30}
      - {series: 'inferd_queue_duration_seconds_bucket{model="m",le="5"}', values: 0+100x30}
      - {series: 'inferd_queue_duration_seconds_bucket{model="m",le="+Inf"}', values: 0+100x30}
      - {series: 'inferd_runner_restarts_total{cause="crash"}', values: 0+1x30}
      - {series: 'inferd_model_fallbacks_total{model="m"}', values: 0x10 1x20}
      - {series: 'inferd_gpu_memory_used_bytes{device="cuda:0"}', values: 99x30}
      - {series: 'inferd_gpu_memory_total_bytes{device="cuda:0"}', values: 100x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="InferdDown"}', value: 1}
          - {labels: '{alertname="InferdModelNotReady"}', value: 1}
          - {labels: '{alertname="InferdDeviceDown"}', value: 1}
          - {labels: '{alertname="InferdRequestsFailing"}', value: 1}
          - {labels: '{alertname="InferdQueueSlow"}', value: 1}
          - {labels: '{alertname="InferdRunnerRestarting"}', value: 1}
          - {labels: '{alertname="InferdModelLeftTheGpu"}', value: 1}
          - {labels: '{alertname="InferdGpuMemoryFull"}', value: 1}
