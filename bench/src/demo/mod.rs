//! `sotto demo`: the same story on an encrypted chain and on a plaintext one.

mod narrator;
mod story;

use std::env;

use anyhow::ensure;
use narrator::Narrator;
use serde::Serialize;
use sotto_client::output;
use sotto_crypto::BackendSpec;
use sotto_deploy::{FOUR_REGIONS, Topology, TopologyArgs};
use sotto_types::{Height, StateRoot};
use story::Story;

use crate::{
    latency::{self, Load, Run, Trial},
    setting::Setting,
};

/// Light enough for four validators to share two cores on any kernel.
const LOAD: Load = Load { rate: 50, warm_up_s: 2, duration_s: 8, drain_s: 60 };
const BASELINE: &str = "plaintext";
const NEXT_STEPS: [(&str, &str); 4] = [
    ("sotto testnet", "keep a chain running, and get wallet commands to try on it"),
    ("sotto bench latency", "measure for longer, at your own rate and in your own regions"),
    ("sotto bench crypto", "time the batched threshold encryption alone"),
    ("sotto bench soak", "kill validators under load, and check that nothing is lost"),
];

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setting: Setting,
    /// Of the encrypted chain after the story, on every validator.
    height: Height,
    state_root: StateRoot,
    load: Load,
    runs: [Run; 2],
}

pub async fn run(json: bool) -> anyhow::Result<()> {
    let mut narrator = Narrator::new(json);
    narrator.title("Sotto", "a blockchain that orders transactions before anyone can read them");
    let encrypted = TopologyArgs::default().topology(&FOUR_REGIONS)?;
    let backend: BackendSpec = BASELINE.parse()?;
    let baseline = Topology { backend, ..encrypted.clone() };

    let ((height, state_root), sealed_run) = tell_in_full(&mut narrator, &encrypted).await?;
    let clear_run = tell_in_short(&mut narrator, &baseline).await?;
    let report = Report {
        setting: Setting::of(&encrypted),
        height,
        state_root,
        load: LOAD,
        runs: [sealed_run, clear_run],
    };
    compare(&mut narrator, &report);

    narrator.step("Try next");
    narrator.block(output::table(NEXT_STEPS.map(|(command, what)| [command, what])));
    narrator.aside("From a source folder, `cargo run --release --` stands for `sotto`.");
    if json {
        output::result(json, &report, "")?;
    }
    Ok(())
}

async fn tell_in_full(
    narrator: &mut Narrator,
    topology: &Topology,
) -> anyhow::Result<((Height, StateRoot), Run)> {
    narrator.step(format!("Four validators start, and encrypt with {}", topology.backend));
    let story = Story::new();
    let mut trial = Trial::start(&env::current_exe()?, topology, LOAD, story.accounts()).await?;
    narrator.block(describe_validators(&trial));
    narrator
        .aside("Each is a process of its own. Links between them are delayed as on the Internet.");

    narrator.step("Three wallets submit transfers");
    narrator.block(story.describe_transfers());
    narrator.step("What an observer of the mempool sees");
    let pending = story.submit_and_observe(&mut trial.chain).await?;
    narrator.block(story.describe_pending(&pending));
    narrator.passed("no recipient, amount or memo can be read; all ciphertexts have one size");
    narrator.aside("Two validators were paused for a moment, to give us time to look.");

    narrator.step("The order becomes final, and only then are the transfers opened");
    let settled = story.settle(&mut trial.chain, &pending).await?;
    narrator.block(&settled.receipts);
    narrator.block(&settled.balances);
    narrator.passed("every validator has these receipts and balances");
    narrator.passed(format!(
        "and the same state root, {:.16}…, at block {}",
        settled.root, settled.height
    ));

    narrator.step(format!("Under load: {} transfers a second", LOAD.rate));
    Ok(((settled.height, settled.root), measure(narrator, &mut trial).await?))
}

async fn tell_in_short(narrator: &mut Narrator, topology: &Topology) -> anyhow::Result<Run> {
    narrator.step(format!("The same again on a {} chain, whose observer sees", topology.backend));
    let story = Story::new();
    let mut trial = Trial::start(&env::current_exe()?, topology, LOAD, story.accounts()).await?;
    let pending = story.submit_and_observe(&mut trial.chain).await?;
    narrator.block(story.describe_pending(&pending));
    story.settle(&mut trial.chain, &pending).await?;
    measure(narrator, &mut trial).await
}

async fn measure(narrator: &mut Narrator, trial: &mut Trial) -> anyhow::Result<Run> {
    let run = trial.measure().await?;
    let Run { executed, submitted, not_executed, refusals, .. } = &run;
    // A machine too slow for the load makes the nodes push back, which is no fault.
    ensure!(
        *executed > 0 && *not_executed == 0 && refusals.keys().all(|code| code.is_push_back()),
        "only {executed} of {submitted} transfers were executed; refusals: {refusals:?}"
    );
    trial.chain.cluster.common_root().await?;
    narrator.passed(format!("{executed} transfers executed under load; the state roots agree"));
    Ok(run)
}

fn describe_validators(trial: &Trial) -> String {
    let geography = &trial.chain.topology.geography;
    let rows = trial.chain.cluster.nodes.iter().enumerate().map(|(index, node)| {
        let distance =
            format!("{} ms round trip to node0", (2 * geography.delay(index, 0)).as_millis());
        [
            node.name.clone(),
            geography.region_of(index).into(),
            node.pid().map(|pid| format!("pid {pid}")).unwrap_or_default(),
            if index == 0 { String::new() } else { distance },
        ]
    });
    output::table(rows)
}

fn compare(narrator: &mut Narrator, Report { setting, runs, .. }: &Report) {
    narrator.step("What the encryption costs");
    narrator.block(latency::comparison(runs));
    if let [Some(sealed), Some(clear)] = runs.each_ref().map(|run| run.proposal_to_execution_ms.p50)
    {
        let (extra, percent) = (sealed - clear, 100.0 * (sealed - clear) / clear);
        narrator.headline(format!(
            "Privacy until the commit: {extra:+.1} ms ({percent:+.1}%) at the median."
        ));
    }
    narrator.aside(setting);
    runs.iter().flat_map(latency::caveats).for_each(|caveat| narrator.aside(caveat));
}
