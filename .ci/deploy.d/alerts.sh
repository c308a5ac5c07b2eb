# The alert rules, on made-up series.

test_alerts() {
  # With a region that would break a file that did not quote it.
  cat >odd.toml <<'TOML'
format = 1
backends = ["plaintext"]
validators = [{name = "no", peer = "127.0.0.1:7401", region = 'São "Paulo": {x} #'}]
TOML
  quietly sotto deploy hosts --topology odd.toml --out odd
  quietly promtool check config odd/monitoring/prometheus/prometheus.yaml
  cp "$parts/alerts.test.yaml" odd/monitoring/prometheus
  quietly promtool test rules odd/monitoring/prometheus/alerts.test.yaml
  pass "each alert fires on its own fault, and none on a healthy chain"
}
