# Each alert compares one recorded series with a threshold, so a series without data shows an
# alert that could never fire.
groups:
  - name: sotto
    rules:
      - record: chain:sotto_committed_age_seconds:min
        expr: min by (chain) (sotto_committed_age_seconds)
      - alert: SottoChainStalled
        expr: chain:sotto_committed_age_seconds:min > 30
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.chain }} has seen a new block for a minute."

      # Leaders slow down when execution is 4 blocks behind, so the lag never grows much further.
      - record: node:sotto_execution_lag:avg1m
        expr: avg_over_time(sotto_committed_height[1m]) - avg_over_time(sotto_executed_height[1m])
      - alert: SottoExecutionLagging
        expr: node:sotto_execution_lag:avg1m > 3
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is slow to open the committed blocks of {{ $labels.chain }}."

      - record: chain:sotto_slow_path:ratio5m
        expr: >
          sum by (chain) (rate(sotto_blocks_opened_total{role="validator", path="slow"}[5m]))
          / sum by (chain) (rate(sotto_blocks_opened_total{role="validator", path!="replay"}[5m]))
      # Not for a backend that has no fast path to lose.
      - alert: SottoFastPathLost
        expr: >
          chain:sotto_slow_path:ratio5m > 0.5
          and on (chain) max_over_time(sotto_blocks_opened_total{path="fast"}[1d]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most blocks of {{ $labels.chain }} wait an extra message delay for shares."

      - record: node:sotto_evidence:increase1h
        expr: increase(sotto_evidence_total[1h])
      - alert: SottoBadShares
        expr: node:sotto_evidence:increase1h{kind="bad_share"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} was sent a wrong decryption share: see its /v1/evidence."
      - alert: SottoDoubleSigning
        expr: node:sotto_evidence:increase1h{kind!="bad_share"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} has seen a {{ $labels.kind }}: see its /v1/evidence."

      - record: node:sotto_disk_free_bytes:in1d
        expr: predict_linear(sotto_disk_free_bytes[1h], 86400)
      - alert: SottoDiskFilling
        expr: node:sotto_disk_free_bytes:in1d < 2^30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} will have under 1 GiB of disk within a day."

      - record: node:sotto_serving:bool
        expr: sotto_ready or up{job="sotto"} == 0
      - alert: SottoNodeDown
        expr: node:sotto_serving:bool == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is down, or is not keeping up with {{ $labels.chain }}."
