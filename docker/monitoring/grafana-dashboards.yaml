apiVersion: 1
providers:
  - name: inferd
    type: file
    options:
      path: /etc/grafana/dashboards
