# docker compose -f docker/compose.yaml up
# inferd is on port 8000, its gRPC on 8001, Prometheus on 9090 and Grafana on 3000, all on loopback.
name: inferd

services:
  inferd:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
    image: inferd
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:8001:8001"]
    environment: {INFERD_GRPC_PORT: "8001"}
    volumes: ["${MODELS:-../examples/models}:/models:ro"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than --drain-timeout.
    stop_grace_period: 40s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/inferd.json
    volumes:
      - ./monitoring/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/inferd.yaml:ro
      - ./monitoring/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/inferd.yaml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/inferd.json:ro
    restart: unless-stopped

volumes:
  prometheus:
