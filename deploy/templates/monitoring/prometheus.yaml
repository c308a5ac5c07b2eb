global:
  scrape_interval: 5s
  evaluation_interval: 5s
rule_files: [alerts.yaml]
scrape_configs:
  # The alerts and the dashboard rely on this name, and on the labels chain, node and role.
  - job_name: sotto
    static_configs:
{}
