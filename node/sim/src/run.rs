//! The run of one seed: a storm of faults under load, then calm, in which progress must resume.

use std::{collections::BTreeSet, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use sotto_types::{Round, Timestamp, TxId};

use crate::{
    Cast, Crash, Cryptography, Node, Plan, Tally, Violation, World,
    wallets::WALLETS,
    weather::{Weather, up_to},
};

const STORM_ROUNDS: Round = Round(90);
/// Real cryptography costs about a hundred times as much for each round.
const REAL_STORM_ROUNDS: Round = Round(40);
const MAX_STORM: Duration = Duration::from_secs(60);
const MAX_RECOVERY: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Summary {
    pub plan: Plan,
    pub tally: Tally,
    /// A hash of every step, with its time.
    pub fingerprint: u64,
    /// One line for each step, if they were asked for.
    pub trace: Vec<String>,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("after {:.3} simulated seconds, {violation}", .after.as_secs_f64())]
pub struct Failure {
    pub after: Duration,
    pub violation: Violation,
}

/// Runs one seed. Unless `cryptography` is given, most seeds use the stand-ins.
pub fn run_seed(seed: u64, cryptography: Option<Cryptography>, keep_trace: bool) -> Summary {
    let mut rng = StdRng::seed_from_u64(seed);
    let plan = Plan::new(seed, cryptography, &mut rng);
    let cast = Cast::new(&plan.weights, Cast::PARAMETERS, WALLETS, &plan.cryptography, &mut rng);
    let mut world = World::new(cast, plan.roles.clone(), Box::new(Weather::CALM), rng);
    world.trace.lines = keep_trace.then(Vec::new);
    for (node, lead) in world.nodes.iter_mut().zip(&plan.clock_leads) {
        node.clock_lead = *lead;
    }
    let start = world.now();
    let outcome = storm(&mut world, &plan).and_then(|()| recover(&mut world));
    Summary {
        plan,
        tally: world.monitor.tally(),
        fingerprint: world.trace.fingerprint(),
        failure: outcome
            .err()
            .map(|violation| Failure { after: world.now().since(start), violation }),
        trace: world.trace.lines.unwrap_or_default(),
    }
}

fn storm(world: &mut World, plan: &Plan) -> Result<(), Violation> {
    let rounds =
        if plan.cryptography == Cryptography::StandIn { STORM_ROUNDS } else { REAL_STORM_ROUNDS };
    let (end, mut change_at) = (world.now() + MAX_STORM, Timestamp(0));
    let accident_rate = [0.0, 0.02, 0.1][world.rng.random_range(0..3)];
    world.start_all()?;
    while world.monitor.round() < rounds && world.now() < end {
        if world.now() >= change_at {
            let weather = Weather::random(&mut world.rng);
            world.trace.note(world.now(), 0, "and all others have", || weather.clone());
            world.conditions = Box::new(weather);
            change_at = world.now() + up_to(600_000, &mut world.rng);
        }
        if world.rng.random_bool(accident_rate) {
            accident(world)?;
        }
        for index in 0..world.nodes.len() {
            if world.nodes[index].replica().is_none() && world.rng.random_bool(0.2) {
                world.monitor.tally.restarts += 1;
                world.start(index)?;
            }
        }
        world.send_at_random(plan.saboteur)?;
        let pause = up_to(100_000, &mut world.rng);
        world.run_for(pause)?;
    }
    Ok(())
}

fn accident(world: &mut World) -> Result<(), Violation> {
    let rng = &mut world.rng;
    let victim = rng.random_range(0..world.nodes.len());
    let crash = if rng.random() { Crash::Kill } else { Crash::PowerLoss };
    match rng.random_range(0..10) {
        0 => (0..world.nodes.len()).try_for_each(|index| world.crash(index, crash))?,
        1 => world.nodes[victim].failing_disk = true,
        2 | 3 => world.crash(victim, crash)?,
        // Counting commands puts the crash between any two effects of one step.
        _ => world.nodes[victim].crash_after = Some((rng.random_range(0..12), crash)),
    }
    Ok(())
}

/// The corrupt validators carry on. Every correct node must execute a transfer sent after the
/// storm, and every block that the adversary could open must be committed.
fn recover(world: &mut World) -> Result<(), Violation> {
    world.conditions = Box::new(Weather::CALM);
    for node in &mut world.nodes {
        (node.crash_after, node.failing_disk) = (None, false);
    }
    world.start_all()?;
    let (end, mut probes) = (world.now() + MAX_RECOVERY, BTreeSet::new());
    let mut lagging = None;
    while world.now() < end {
        if lagging.is_some() || probes.is_empty() {
            probes.extend(world.send_probe()?);
        }
        world.run_for(Duration::from_millis(250))?;
        lagging =
            world.nodes.iter().position(|node| node.role.is_correct() && !has_any(node, &probes));
        if lagging.is_none() && world.monitor.exposed().is_none() {
            return Ok(());
        }
    }
    Err(match (lagging, world.monitor.exposed()) {
        (None, Some(block)) => Violation::Exposed(block),
        _ => {
            let index = lagging.unwrap_or_default();
            let status = world.nodes[index].replica().map(|replica| replica.status());
            Violation::Stalled(format!("node {index} executes no new transfer: {status:?}"))
        }
    })
}

fn has_any(node: &Node, transactions: &BTreeSet<TxId>) -> bool {
    let mut receipts = node.archive().iter().rev().flat_map(|block| &block.receipts);
    receipts.any(|receipt| transactions.contains(&receipt.transaction.id))
}
