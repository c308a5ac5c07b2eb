apiVersion: 1
providers:
  - name: sotto
    type: file
    options:
      path: /etc/grafana/dashboards
