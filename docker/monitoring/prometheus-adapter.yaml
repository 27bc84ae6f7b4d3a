# Values for prometheus-adapter's chart. They define the metric that inferd's chart scales on:
# the mean time that a pod's requests have lately waited for a run, and 0 for an idle pod.
rules:
  custom:
    - seriesQuery: inferd_queue_duration_seconds_count{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name:
        matches: .*
        as: inferd_queue_seconds
      metricsQuery: >-
        sum by (<<.GroupBy>>) (rate(inferd_queue_duration_seconds_sum{<<.LabelMatchers>>}[1m]))
        / clamp_min(sum by (<<.GroupBy>>) (rate(<<.Series>>{<<.LabelMatchers>>}[1m])), 0.001)
