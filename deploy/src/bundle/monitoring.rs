//! Prometheus's configuration and alert rules, and Grafana's dashboard.

use super::{dashboard, deal::Deployment, out::Out, quoted};

pub fn write(deployment: &Deployment, out: &Out) -> anyhow::Result<()> {
    let targets = deployment.nodes().filter_map(|node| {
        Some(format!(
            include_str!("../../templates/monitoring/target.yaml"),
            address = quoted(node.site.scrape.as_ref()?),
            chain = quoted(node.chain.name),
            node = quoted(node.member.name()),
            role = node.role(),
            region = quoted(node.member.region().unwrap_or_default()),
        ))
    });
    let targets: String = targets.collect();
    let config = format!(include_str!("../../templates/monitoring/prometheus.yaml"), targets);
    out.public("monitoring/prometheus/prometheus.yaml", config.trim_end().to_owned() + "\n")?;
    let alerts = include_str!("../../templates/monitoring/alerts.yaml");
    out.public("monitoring/prometheus/alerts.yaml", alerts)?;
    out.json("monitoring/grafana/dashboards/sotto.json", &dashboard::dashboard())
}
