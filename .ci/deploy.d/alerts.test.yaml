rule_files: [alerts.yaml]
evaluation_interval: 30s
tests:
  - interval: 30s
    input_series:
      # Nothing here may raise an alert.
      - {series: 'up{job="sotto", chain="well"}', values: 1x60}
      - {series: 'sotto_ready{job="sotto", chain="well"}', values: 1x60}
      - {series: 'sotto_committed_age_seconds{chain="well", node="a"}', values: 1x60}
      - {series: 'sotto_committed_age_seconds{chain="well", node="syncing"}', values: 900x60}
      - {series: 'sotto_committed_height{chain="well"}', values: 1+60x60}
      - {series: 'sotto_executed_height{chain="well"}', values: 0+60x60}
      - {series: 'sotto_blocks_opened_total{chain="well", role="validator", path="fast"}', values: 0+9x60}
      - {series: 'sotto_blocks_opened_total{chain="well", role="validator", path="slow"}', values: 0+1x60}
      - {series: 'sotto_evidence_total{chain="well", kind="bad_share"}', values: 0x60}
      - {series: 'sotto_disk_free_bytes{chain="well"}', values: 90000000000-10000x60}
      - {series: 'sotto_blocks_opened_total{chain="never-fast", role="validator", path="fast"}', values: 0x60}
      - {series: 'sotto_blocks_opened_total{chain="never-fast", role="validator", path="slow"}', values: 0+9x60}
      # One fault for each chain.
      - {series: 'sotto_committed_age_seconds{chain="stalled"}', values: 0+30x60}
      - {series: 'sotto_committed_height{chain="lagging"}', values: 5+60x60}
      - {series: 'sotto_executed_height{chain="lagging"}', values: 0+60x60}
      - {series: 'sotto_blocks_opened_total{chain="slow", role="validator", path="fast"}', values: 7x60}
      - {series: 'sotto_blocks_opened_total{chain="slow", role="validator", path="slow"}', values: 0+9x60}
      - {series: 'sotto_evidence_total{chain="shares", kind="bad_share"}', values: 0x30 1x30}
      - {series: 'sotto_evidence_total{chain="votes", kind="double_vote"}', values: 0x30 1x30}
      - {series: 'sotto_disk_free_bytes{chain="filling"}', values: 90000000000-100000000x60}
      - {series: 'up{job="sotto", chain="down"}', values: 0x60}
      - {series: 'up{job="sotto", chain="unready"}', values: 1x60}
      - {series: 'sotto_ready{job="sotto", chain="unready"}', values: 0x60}
    promql_expr_test:
      - expr: count by (alertname, chain) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="SottoChainStalled", chain="stalled"}', value: 1}
          - {labels: '{alertname="SottoExecutionLagging", chain="lagging"}', value: 1}
          - {labels: '{alertname="SottoFastPathLost", chain="slow"}', value: 1}
          - {labels: '{alertname="SottoBadShares", chain="shares"}', value: 1}
          - {labels: '{alertname="SottoDoubleSigning", chain="votes"}', value: 1}
          - {labels: '{alertname="SottoDiskFilling", chain="filling"}', value: 1}
          - {labels: '{alertname="SottoNodeDown", chain="down"}', value: 1}
          - {labels: '{alertname="SottoNodeDown", chain="unready"}', value: 1}
