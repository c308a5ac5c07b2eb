//! The Grafana dashboard.

use serde_json::{Value, json};

const COLUMNS: usize = 3;
const WIDTH: usize = 24 / COLUMNS;
const HEIGHT: usize = 8;

/// A title, a unit, a legend and a query, in which `@` selects the chosen chains.
#[rustfmt::skip] // One panel to a line reads as a table.
const PANELS: [[&str; 4]; 18] = [
    ["Executed height", "none", "{{chain}} {{node}}", "sotto_executed_height{@}"],
    ["Age of the latest block", "s", "{{chain}} {{node}}", "sotto_committed_age_seconds{@}"],
    ["Transactions", "ops", "{{chain}} {{outcome}}", "max by (chain, outcome) (rate(sotto_transactions_total{@}[1m]))"],
    ["Proposal to execution, median", "s", "{{chain}}", "histogram_quantile(0.5, sum by (chain, le) (rate(sotto_block_stage_seconds_bucket{@, role='validator', stage='executed'}[1m])))"],
    ["Proposal to execution, 99th percentile", "s", "{{chain}}", "histogram_quantile(0.99, sum by (chain, le) (rate(sotto_block_stage_seconds_bucket{@, role='validator', stage='executed'}[1m])))"],
    ["Proposal to each stage, median", "s", "{{chain}} {{stage}}", "histogram_quantile(0.5, sum by (chain, stage, le) (rate(sotto_block_stage_seconds_bucket{@, role='validator'}[1m])))"],
    ["Blocks opened, by path", "ops", "{{chain}} {{path}}", "avg by (chain, path) (rate(sotto_blocks_opened_total{@, role='validator'}[1m]))"],
    ["Committed blocks not yet executed", "none", "{{chain}} {{node}}", "sotto_committed_height{@} - sotto_executed_height{@}"],
    ["Envelopes in a block, mean", "none", "{{chain}}", "sum by (chain) (rate(sotto_block_envelopes_sum{@}[1m])) / sum by (chain) (rate(sotto_block_envelopes_count{@}[1m]))"],
    ["Envelopes in the mempool", "none", "{{chain}} {{node}}", "sotto_mempool_envelopes{@}"],
    ["Submissions", "ops", "{{chain}} {{result}}", "sum by (chain, result) (rate(sotto_submissions_total{@}[1m]))"],
    ["Cores busy with cryptography, mean per node", "none", "{{chain}} {{kind}}", "avg by (chain, kind) (rate(sotto_job_seconds_sum{@}[1m]))"],
    ["Connected validators", "none", "{{chain}} {{node}}", "sotto_connected_validators{@}"],
    ["Rounds timed out", "ops", "{{chain}} {{node}}", "rate(sotto_timeouts_total{@}[1m])"],
    ["Proofs of misbehaviour", "none", "{{chain}} {{kind}}", "max by (chain, kind) (sotto_evidence_total{@})"],
    ["Sent to peers", "Bps", "{{chain}} {{node}}", "sum by (chain, node) (rate(sotto_network_sent_bytes_total{@}[1m]))"],
    ["Write and fsync, 99th percentile", "s", "{{chain}} {{node}}", "histogram_quantile(0.99, sum by (chain, node, le) (rate(sotto_write_seconds_bucket{@}[1m])))"],
    ["Free disk", "bytes", "{{node}}", "min by (node) (sotto_disk_free_bytes{@})"],
];

pub fn dashboard() -> Value {
    let source = json!({"type": "prometheus", "uid": "${source}"});
    let panels = PANELS.iter().enumerate().map(|(index, [title, unit, legend, query])| {
        let (x, y) = (index % COLUMNS * WIDTH, index / COLUMNS * HEIGHT);
        let expr = query.replace('@', "chain=~'$chain'").replace('\'', "\"");
        json!({
            "id": index + 1,
            "type": "timeseries",
            "title": title,
            "datasource": source,
            "gridPos": {"x": x, "y": y, "w": WIDTH, "h": HEIGHT},
            "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
            "targets": [{"refId": "A", "expr": expr, "legendFormat": legend}],
        })
    });
    json!({
        "uid": "sotto",
        "title": "Sotto",
        "schemaVersion": 39,
        "refresh": "5s",
        "graphTooltip": 1,
        "time": {"from": "now-15m", "to": "now"},
        "templating": {"list": [
            {"name": "source", "label": "Data source", "type": "datasource", "query": "prometheus"},
            {
                "name": "chain",
                "label": "Chain",
                "type": "query",
                "datasource": source,
                "query": "label_values(sotto_ready, chain)",
                "refresh": 2,
                "multi": true,
                "includeAll": true,
                "current": {"text": "All", "value": "$__all"},
            },
        ]},
        "panels": Vec::from_iter(panels),
    })
}
