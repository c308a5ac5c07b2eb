//! A bundle for each machine, to run under systemd.

use sotto_client::output;

use super::{
    Target,
    deal::{Deployment, Node},
    out::Out,
};
use crate::{layout::Layout, plan::Plan};

pub struct Hosts;

impl Target for Hosts {
    fn layout(&self, plan: &Plan) -> anyhow::Result<Layout> {
        Layout::hosts(plan)
    }

    fn write(&self, deployment: &Deployment, out: &Out) -> anyhow::Result<()> {
        let plan = &deployment.plan;
        for index in 0..plan.members.len() {
            let nodes: Vec<_> = deployment.nodes().filter(|node| node.index == index).collect();
            write_bundle(plan, &nodes, out)?;
        }
        let first = plan.members[0].name();
        let readme = format!(include_str!("../../templates/hosts/README.md"), first = first);
        out.public("README.md", readme)
    }
}

/// `nodes` are one member on each chain.
fn write_bundle(plan: &Plan, nodes: &[Node], out: &Out) -> anyhow::Result<()> {
    let (member, role) = (nodes[0].member, nodes[0].role());
    let folder = format!("nodes/{}", member.name());
    let prefix = format!("{}-{}", plan.name, member.name());
    let unit = |node: &Node| format!("{prefix}-{}", node.chain.name);
    let list = |item: &dyn Fn(&Node) -> String| Vec::from_iter(nodes.iter().map(item)).join(" ");
    for node in nodes {
        node.write_home(&out.join(&format!("{folder}/{}", node.chain.name)))?;
        let service = format!(
            include_str!("../../templates/hosts/node.service"),
            unit = unit(node),
            role = role,
        );
        out.public(&format!("{folder}/{}.service", unit(node)), service)?;
    }
    let install = format!(
        include_str!("../../templates/hosts/install.sh"),
        prefix = prefix,
        chains = list(&|node| node.chain.name.into()),
        own_key = member.key.as_ref().map(|key| key.get_ref().to_string()).unwrap_or_default(),
    );
    out.program(&format!("{folder}/install.sh"), install)?;

    let header = ["chain", "peers", "API", "id"].map(String::from);
    let rows = nodes.iter().map(|Node { chain, site, .. }| {
        let peers = site.peer.as_ref().map_or("-".into(), |_| site.listen.peer.to_string());
        [
            chain.name.into(),
            peers,
            site.listen.api.to_string(),
            chain.genesis.chain.id().to_string(),
        ]
    });
    let local_api = |node: &Node| {
        let mut api = node.site.listen.api;
        if api.ip().is_unspecified() {
            api.set_ip([127, 0, 0, 1].into());
        }
        format!("sotto status --rpc 'http://{api}'")
    };
    let readme = format!(
        include_str!("../../templates/hosts/bundle.md"),
        name = member.name(),
        role = role,
        version = env!("CARGO_PKG_VERSION"),
        table = output::table([header].into_iter().chain(rows)),
        key = if member.key.is_some() { " /path/to/your/signing.key" } else { "" },
        units = list(&unit),
        prefix = prefix,
        status = Vec::from_iter(nodes.iter().map(local_api)).join("\n"),
    );
    out.public(&format!("{folder}/README.md"), readme)
}
