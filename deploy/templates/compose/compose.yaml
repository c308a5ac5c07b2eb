# Images, ports and the user are set in .env.
x-node: &node
  image: "${{SOTTO_IMAGE}}"
  pull_policy: never
  user: "${{SOTTO_USER}}"
  command: ["node", "--home", "/var/lib/sotto"]
  restart: unless-stopped
  read_only: true
  cap_drop: ["ALL"]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    core: 0
  logging:
    driver: json-file
    options:
      max-size: 10m
      max-file: "3"
  healthcheck:
    test: ["CMD", "/usr/local/bin/sotto", "status", "--ready", "--rpc", "127.0.0.1:7400"]
    interval: 5s
    timeout: 15s
    start_period: 2m

x-builder: &builder
  <<: *node
  build:
    context: image
    args:
      BASE_IMAGE: "${{BASE_IMAGE}}"

services:
{}  prometheus:
    image: "${{PROMETHEUS_IMAGE}}"
    command: ["--config.file=/etc/prometheus/prometheus.yaml", "--storage.tsdb.path=/prometheus"]
    restart: unless-stopped
    volumes: ["./monitoring/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:${{PROMETHEUS_PORT}}:9090"]

  grafana:
    image: "${{GRAFANA_IMAGE}}"
    restart: unless-stopped
    # Anyone on this machine may look, and there is no account with a default password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/sotto.json
    volumes:
      - "./monitoring/grafana/provisioning:/etc/grafana/provisioning:ro"
      - "./monitoring/grafana/dashboards:/etc/grafana/dashboards:ro"
    ports: ["127.0.0.1:${{GRAFANA_PORT}}:3000"]

volumes:
  prometheus:
