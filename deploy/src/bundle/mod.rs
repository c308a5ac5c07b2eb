//! `sotto deploy`: a topology file, dealt and written out for hosts, Compose or Kubernetes.

mod compose;
mod dashboard;
mod deal;
mod hosts;
mod image;
mod kubernetes;
mod monitoring;
mod out;

use std::path::{Path, PathBuf};

use serde_json::json;
use sotto_client::output::{self, note};
use sotto_ledger::Address;
use sotto_server::home;
use sotto_types::{Signer, SigningKey, ValidatorId, file};

use self::{deal::Deployment, out::Out};
use crate::{
    Roster,
    layout::Layout,
    plan::{EXAMPLE, Plan},
};

/// Make the keys and files for a testnet on many machines
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sotto deploy example > topology.toml
  sotto deploy check --topology topology.toml
  sotto deploy hosts --topology topology.toml --out bundles")]
pub struct DeployArgs {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a topology file to start from
    Example,
    /// Check a topology file and show what it describes, without making keys
    Check {
        #[arg(long, value_name = "FILE")]
        topology: PathBuf,
    },
    /// Make an operator's own signing key, and print the public key to send to the dealer
    Keygen {
        /// The folder for signing.key. If it has one, its public key is printed again
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// A bundle for each machine: its own secrets, systemd units and instructions
    Hosts(Files),
    /// A Docker Compose project for one machine, with Prometheus and Grafana
    Compose(compose::Args),
    /// Kubernetes manifests, and the image that they run
    Kubernetes(kubernetes::Args),
}

#[derive(clap::Args)]
struct Files {
    /// The topology file; `sotto deploy example` prints one
    #[arg(long, value_name = "FILE")]
    topology: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

/// One way to run a deployment.
trait Target {
    /// Also refuses what this target cannot run, before any key is made.
    fn layout(&self, plan: &Plan) -> anyhow::Result<Layout>;
    /// Writes the target's files, a README.md among them.
    fn write(&self, deployment: &Deployment, out: &Out) -> anyhow::Result<()>;
}

pub fn run(args: DeployArgs, json: bool) -> anyhow::Result<()> {
    match &args.command {
        Command::Example => output::result(json, &json!({"topology": EXAMPLE}), EXAMPLE.trim_end()),
        Command::Check { topology } => check(&Plan::read(topology)?, json),
        Command::Keygen { out } => keygen(out, json),
        Command::Hosts(files) => deploy(&hosts::Hosts, files, json),
        Command::Compose(args) => deploy(args, &args.files, json),
        Command::Kubernetes(args) => deploy(args, &args.files, json),
    }
}

fn deploy(target: &impl Target, files: &Files, json: bool) -> anyhow::Result<()> {
    let plan = Plan::read(&files.topology)?;
    let layout = target.layout(&plan)?;
    let out = Out::claim(&files.out)?;
    note(format!("{}\n", describe(&plan)));
    let deployment = Deployment::deal(plan, layout)?;
    target.write(&deployment, &out)?;
    monitoring::write(&deployment, &out)?;
    let roster = deployment.roster();
    // Last, so that a folder with a roster is a whole one.
    out.json(Roster::FILE, &roster)?;
    out.keep();

    let ids = deployment.chains().map(|c| (c.name, c.genesis.chain.id().to_string()));
    let (ids, readme) = (output::fields(ids), files.out.join("README.md"));
    let text = format!("{ids}\n\nThe folder holds secret keys. Next, follow {}.", readme.display());
    output::result(json, &roster, text)
}

fn check(plan: &Plan, json: bool) -> anyhow::Result<()> {
    // A file for containers alone needs no addresses.
    if plan.members.iter().any(|member| member.peer.is_some()) {
        Layout::hosts(plan)?;
    }
    let nodes = plan.members.iter().zip((0..).map(ValidatorId)).map(|(member, id)| {
        json!({
            "name": member.name().to_string(),
            "region": member.region(),
            "weight": plan.rounded.weights.of(id),
            "peer": member.peer,
            "api": member.api,
            "key": member.key,
            "faucet": member.faucet.as_ref().map(|balance| balance.get_ref().0),
        })
    });
    let summary = json!({
        "name": plan.name.to_string(),
        "backends": Vec::from_iter(plan.chains.iter().map(|chain| &chain.backend)),
        "parameters": plan.parameters,
        "accounts": plan.accounts,
        "nodes": Vec::from_iter(nodes),
        "rounding_error": plan.rounded.error.any_coalition,
        "one_third_error": plan.rounded.error.one_third,
        "spare_validators": plan.spare_validators(),
    });
    output::result(json, &summary, describe(plan))
}

fn describe(plan: &Plan) -> String {
    let weights = &plan.rounded.weights;
    let header = ["node", "region", "weight", "signing key", "faucet"].map(String::from);
    let rows = plan.members.iter().zip((0..).map(ValidatorId)).map(|(member, id)| {
        let (weight, key) = match (plan.is_validator(id.index()), &member.key) {
            (false, _) => ("follower".into(), ""),
            (true, Some(_)) => (weights.of(id).to_string(), "the operator's"),
            (true, None) => (weights.of(id).to_string(), "dealt"),
        };
        let faucet = member.faucet.as_ref().map(|balance| balance.get_ref().0.to_string());
        let (name, region) = (member.name().to_string(), member.region().unwrap_or_default());
        [name, region, weight, key.into(), faucet.unwrap_or_default()]
    });
    let backends: Vec<_> = plan.chains.iter().map(|chain| chain.backend.to_string()).collect();
    let spare = match plan.spare_validators() {
        0 => "none: losing the heaviest validator stops the chain".into(),
        spare => format!("any {spare} of the validators"),
    };
    let facts = output::fields([
        ("chains", backends.join(", ")),
        ("quorum", format!("{} of {}", weights.quorum(), weights.total())),
        ("rounding", plan.rounded.error.to_string()),
        ("may be down", spare),
    ]);
    format!("{}\n\n{facts}", output::table([header].into_iter().chain(rows)))
}

fn keygen(folder: &Path, json: bool) -> anyhow::Result<()> {
    let path = folder.join(home::SIGNING_KEY_FILE);
    if path.exists() {
        note(format!("{} exists, and is left as it is.", path.display()));
    } else {
        file::create_folder(folder).map_err(|error| out::cannot_write(folder, error))?;
        home::write_signing_key(folder, &SigningKey::generate(&mut rand::rng()))?;
        note(format!("Wrote {}. Keep it secret, and back it up.", path.display()));
    }
    let key = Address(home::read_signing_key(folder)?.public_key());
    note("Send this line to whoever keeps the topology file:");
    output::result(
        json,
        &json!({"key": key, "file": path.to_string_lossy()}),
        format!("key = \"{key}\""),
    )
}

/// Any text as one YAML string: JSON's escapes are YAML's too.
fn quoted(text: impl ToString) -> serde_json::Value {
    text.to_string().into()
}
