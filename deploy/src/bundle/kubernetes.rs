//! Kubernetes manifests.
//!
//! A home is taken apart. The genesis and the decryption key, which outgrow a ConfigMap, go into
//! the image; secrets and configuration become objects; `start.sh` joins them again on the volume.

use std::{fs, path::Path};

use anyhow::{Context, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use sotto_server::home::{self, CONFIG_FILE, DATA_FOLDER, GENESIS_FILE};

use super::{
    Files, Target,
    deal::{Deployment, Node},
    image::{ImageArgs, USER_ID},
    out::Out,
    quoted,
};
use crate::{Roster, layout::Layout, plan::Plan};

const MAX_SECRET_BYTES: usize = 1 << 20;
const SHARED_FOLDER: &str = "image/root/usr/share/sotto";

#[derive(clap::Args)]
#[group(id = "kubernetes")]
pub struct Args {
    #[command(flatten)]
    pub files: Files,
    /// Where you will push the image [default: NAME-node:ID, for a cluster that loads local images]
    #[arg(long, value_name = "REFERENCE", value_parser = image_reference)]
    image: Option<String>,
    /// Each node's volume, in GiB
    #[arg(long, value_name = "N", default_value_t = 50)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    volume_gib: u32,
    /// Let pods run in any region, as a cluster on one machine needs
    #[arg(long)]
    any_region: bool,
    #[command(flatten)]
    contents: ImageArgs,
}

impl Target for Args {
    fn layout(&self, plan: &Plan) -> anyhow::Result<Layout> {
        let mut regions = plan.members.iter().filter_map(|member| member.region.as_ref());
        let odd =
            regions.find(|region| !self.any_region && !region.get_ref().is_kubernetes_label());
        if let Some(region) = odd {
            let problem = "it must match the label topology.kubernetes.io/region, whose values \
                           have letters and digits, and inner - _ or . (or give --any-region)";
            return Err(plan.source.blame(region, problem));
        }
        self.contents.read_binary()?;
        Layout::kubernetes(plan)
    }

    fn write(&self, deployment: &Deployment, out: &Out) -> anyhow::Result<()> {
        let plan = &deployment.plan;
        let first = deployment.nodes().next().context("a plan has a validator")?;
        // The image holds the genesis, so a cached one of another deal must not pass for it.
        let local = format!("{}-node:{:.12}", plan.name, first.chain.genesis.chain.id());
        let image = self.image.as_ref().unwrap_or(&local);
        let mut first_start = String::new();
        for node in deployment.nodes() {
            let home = tempfile::tempdir_in(out.join(""))?;
            node.write_home(home.path())?;
            write_files(plan, &node, home.path(), out)?;
            let journal = fs::read(home.path().join(DATA_FOLDER).join(home::JOURNAL_FILE))?;
            first_start += &format!("  \"{}\": \"{}\"\n", node.site.name, STANDARD.encode(journal));
            let workload = self.workload(plan, &node, image);
            out.public(&format!("manifests/{}.yaml", node.site.name), workload)?;
        }
        let mut budgets = String::new();
        for chain in deployment.chains() {
            budgets += &format!(
                include_str!("../../templates/kubernetes/budget.yaml"),
                namespace = plan.name,
                chain = chain.name,
                needed = plan.validators().len() - plan.spare_validators(),
            );
        }
        out.public("manifests/budgets.yaml", budgets)?;
        let first_start = format!(
            include_str!("../../templates/kubernetes/first-start.yaml"),
            namespace = plan.name,
            journals = first_start.trim_end(),
        );
        out.public("first-start.yaml", first_start)?;
        let namespace =
            format!(include_str!("../../templates/kubernetes/namespace.yaml"), plan.name);
        out.public("namespace.yaml", namespace)?;

        self.contents.write(out)?;
        let start = include_str!("../../templates/kubernetes/start.sh");
        out.program("image/root/usr/local/bin/start.sh", start)?;
        out.json(&format!("{SHARED_FOLDER}/{}", Roster::FILE), &deployment.roster())?;
        let readme = format!(
            include_str!("../../templates/kubernetes/README.md"),
            image = image,
            publish = match self.image {
                Some(_) => "docker push",
                None => "# Then load it into your local cluster, as in: kind load docker-image",
            },
            namespace = plan.name,
            first = first.site.name,
            own_keys = own_keys(plan),
        );
        out.public("README.md", readme)
    }
}

impl Args {
    fn workload(&self, plan: &Plan, node: &Node, image: &str) -> String {
        let region = node.member.region().filter(|_| !self.any_region).map(|region| {
            format!(include_str!("../../templates/kubernetes/region.yaml"), quoted(region))
        });
        let own_key = node.member.key.as_ref().map(|_| {
            format!(include_str!("../../templates/kubernetes/own-key.yaml"), node.member.name())
        });
        format!(
            include_str!("../../templates/kubernetes/node.yaml"),
            namespace = plan.name,
            name = node.site.name,
            chain = node.chain.name,
            role = node.role(),
            image = quoted(image),
            user = USER_ID,
            api = node.site.listen.api.port(),
            peer = node.site.listen.peer.port(),
            volume_gib = self.volume_gib,
            region = region.unwrap_or_default(),
            own_key = own_key.unwrap_or_default(),
        )
    }
}

fn write_files(plan: &Plan, node: &Node, home: &Path, out: &Out) -> anyhow::Result<()> {
    let name = &node.site.name;
    if node.index == 0 {
        for file in [GENESIS_FILE, home::DECRYPTION_KEY_FILE] {
            let path = format!("{SHARED_FOLDER}/{}/{file}", node.chain.name);
            out.public(&path, fs::read(home.join(file))?)?;
        }
    }
    let (mut keys, mut size) = (Vec::new(), 0);
    for file in home::SECRET_FILES.into_iter().filter(|file| home.join(file).exists()) {
        let key = fs::read(home.join(file))?;
        size += key.len();
        keys.push(format!("\"{file}\": \"{}\"", STANDARD.encode(key)));
    }
    ensure!(
        size <= MAX_SECRET_BYTES,
        "the keys of {name} take {size} bytes, and a Kubernetes Secret holds {MAX_SECRET_BYTES}: \
         lower max_block_envelopes, or even out the stakes"
    );
    let secret = format!(
        include_str!("../../templates/kubernetes/secret.yaml"),
        namespace = plan.name,
        name = name,
        keys = keys.join(", "),
    );
    out.secret(&format!("secrets/{name}.yaml"), secret)?;
    let config = fs::read_to_string(home.join(CONFIG_FILE))?;
    let config = format!(
        include_str!("../../templates/kubernetes/config.yaml"),
        namespace = plan.name,
        name = name,
        config = config.trim_end().replace('\n', "\n    "),
    );
    out.public(&format!("manifests/{name}.config.yaml"), config)
}

/// The commands with which operators bring their own signing keys.
fn own_keys(plan: &Plan) -> String {
    let operators = plan.members.iter().filter(|member| member.key.is_some());
    let commands = operators.map(|member| {
        format!(
            "kubectl -n {} create secret generic {name}.signing --from-file=/path/to/{name}/signing.key\n",
            plan.name,
            name = member.name(),
        )
    });
    commands.collect()
}

fn image_reference(text: &str) -> Result<String, &'static str> {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:".contains(c));
    is_plain.then(|| text.into()).ok_or("an image looks like registry.example.org/sotto:1")
}
