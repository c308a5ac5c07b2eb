//! A Docker Compose project: every node on one machine, with Prometheus and Grafana.

use std::{fs, io, os::unix::fs::chown, path::Path};

use rustix::process::{getegid, geteuid};
use sotto_client::{DEFAULT_PORT, output};

use super::{
    Files, Target,
    deal::Deployment,
    image::{ImageArgs, USER_ID},
    out::{Out, cannot_write},
};
use crate::{layout::Layout, plan::Plan};

#[derive(clap::Args)]
#[group(id = "compose")]
pub struct Args {
    #[command(flatten)]
    pub files: Files,
    /// The nodes' APIs are published on 127.0.0.1, from this port up
    #[arg(long, value_name = "P", default_value_t = DEFAULT_PORT)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    base_port: u16,
    #[command(flatten)]
    image: ImageArgs,
}

impl Target for Args {
    fn layout(&self, plan: &Plan) -> anyhow::Result<Layout> {
        self.image.read_binary()?;
        Layout::compose(plan, self.base_port)
    }

    fn write(&self, deployment: &Deployment, out: &Out) -> anyhow::Result<()> {
        let plan = &deployment.plan;
        let (mut services, mut rows) = (String::new(), Vec::new());
        for node in deployment.nodes() {
            let home = format!("nodes/{}/{}", node.member.name(), node.chain.name);
            node.write_home(&out.join(&home))?;
            let (chain, site) = (node.chain.position, node.site);
            let port = Layout::published_port(plan, self.base_port, chain, node.index)?;
            // All share one image, which parallel builds would race to tag.
            let base = if services.is_empty() { "builder" } else { "node" };
            services += &format!(
                include_str!("../../templates/compose/service.yaml"),
                name = site.name,
                base = base,
                home = home,
                port = port,
                api = site.listen.api.port(),
            );
            let faucet = if node.member.faucet.is_some() { "faucet" } else { "" };
            let rpc = site.entry.rpc.clone().unwrap_or_default();
            rows.push([site.name.clone(), rpc, node.role().into(), faucet.into()]);
        }
        // Homes are folders of the host, so that no Docker command deletes a validator's journal.
        let (user, group) = match geteuid() {
            user if user.is_root() => {
                let homes = out.join("nodes");
                hand_over(&homes).map_err(|error| cannot_write(&homes, error))?;
                (USER_ID, USER_ID)
            }
            user => (user.as_raw(), getegid().as_raw()),
        };
        self.image.write(out)?;
        let settings = format!(
            include_str!("../../templates/compose/env"),
            name = plan.name,
            user = user,
            group = group,
        );
        out.public(".env", settings)?;
        let project = format!(include_str!("../../templates/compose/compose.yaml"), services);
        out.public("compose.yaml", project)?;
        let provisioning = "monitoring/grafana/provisioning";
        let source = include_str!("../../templates/compose/grafana-source.yaml");
        out.public(&format!("{provisioning}/datasources/prometheus.yaml"), source)?;
        let provider = include_str!("../../templates/compose/grafana-provider.yaml");
        out.public(&format!("{provisioning}/dashboards/sotto.yaml"), provider)?;
        let readme =
            format!(include_str!("../../templates/compose/README.md"), output::table(rows));
        out.public("README.md", readme)
    }
}

fn hand_over(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| hand_over(&entry?.path()))?;
    }
    chown(path, Some(USER_ID), Some(USER_ID))
}
