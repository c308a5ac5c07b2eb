//! What the answers of a chain's nodes, taken together, say is wrong.

use serde::Serialize;
use sotto_api::{Peer, Status};
use sotto_client::output::escape;
use sotto_types::ChainId;

use super::probe::Probe;
use crate::RosterChain;

/// Far above what NTP leaves, and well below a round's timeout.
const MAX_SKEW_MS: u64 = 250;

#[derive(Serialize)]
pub struct ChainReport {
    pub backend: Option<String>,
    pub chain_id: Option<ChainId>,
    pub nodes: Vec<NodeReport>,
}

#[derive(Serialize)]
pub struct NodeReport {
    pub name: String,
    /// Blocks that some node has committed, and this one has not executed.
    pub lag: Option<u64>,
    pub clock_skew_ms: Option<i64>,
    pub peer_port_open: Option<bool>,
    /// The gravest first.
    pub problems: Vec<Problem>,
    pub status: Option<Status>,
}

#[derive(Serialize)]
pub struct Problem {
    pub kind: &'static str,
    pub message: String,
}

/// The nodes that answered for the expected chain.
struct Witnesses<'a> {
    chain_id: Option<ChainId>,
    nodes: Vec<(&'a str, &'a Status)>,
}

pub fn diagnose(chain: &RosterChain, probes: Vec<Probe>) -> ChainReport {
    let named = || chain.nodes.iter().map(|node| node.name.as_str()).zip(&probes);
    let mut nodes: Vec<_> = named()
        .filter_map(|(name, probe)| Some((name, &probe.api.as_ref()?.as_ref().ok()?.status)))
        .collect();
    let chain_id = chain.chain_id.or_else(|| commonest(nodes.iter().map(|(_, s)| s.chain_id)));
    nodes.retain(|(_, status)| Some(status.chain_id) == chain_id);
    let backend = chain.backend.clone().or_else(|| Some(nodes.first()?.1.backend.clone()));
    let witnesses = Witnesses { chain_id, nodes };
    let nodes = named().map(|(name, probe)| witnesses.report(name, probe)).collect();
    ChainReport { backend, chain_id, nodes }
}

impl Witnesses<'_> {
    fn report(&self, name: &str, probe: &Probe) -> NodeReport {
        let mut problems = Vec::new();
        let mut found = |kind, message| problems.push(Problem { kind, message });
        let answer = probe.api.as_ref().and_then(|api| {
            api.as_ref().inspect_err(|error| found("unreachable", error.to_string())).ok()
        });
        let mut lag = None;
        match (answer.map(|answer| &answer.status), self.chain_id) {
            (Some(status), Some(expected)) if status.chain_id != expected => found(
                "different_genesis",
                format!("it has a different genesis: its chain is {}", status.chain_id),
            ),
            (Some(status), _) => {
                let tip = self.nodes.iter().map(|(_, other)| other.committed_height).max();
                lag = tip.map(|tip| tip.steps_from(status.executed_height));
                self.compare(name, status, &mut found);
            }
            (None, _) => {}
        }
        if let Some(Err(problem)) = &probe.peer_port {
            found("closed_port", problem.clone());
        }
        let clock_skew_ms = answer.map(|answer| answer.skew_ms);
        if let Some(skew_ms) = clock_skew_ms.filter(|skew| skew.unsigned_abs() > MAX_SKEW_MS) {
            let (size, way) = (skew_ms.abs(), if skew_ms > 0 { "ahead of" } else { "behind" });
            found("clock_skew", format!("its clock is {size} ms {way} this machine's: check NTP"));
        }
        NodeReport {
            name: name.into(),
            lag,
            clock_skew_ms,
            peer_port_open: probe.peer_port.as_ref().map(Result::is_ok),
            problems,
            status: answer.map(|answer| answer.status.clone()),
        }
    }

    fn compare(&self, name: &str, status: &Status, found: &mut impl FnMut(&'static str, String)) {
        let other = |is_odd: &dyn Fn(&Status) -> bool| {
            let odd = self.nodes.iter().find(|(other, status)| *other != name && is_odd(status));
            odd.map(|(other, _)| escape(other))
        };
        let height = status.executed_height;
        if let Some(other) =
            other(&|other| other.executed_height == height && other.state_root != status.state_root)
        {
            found("diverged", format!("its state at height {height} is not that of {other}"));
        }
        if let Some(other) =
            other(&|other| other.validator.is_some() && other.validator == status.validator)
        {
            found("duplicate", format!("{other} answers as the same validator"));
        }
        if !status.ready {
            let age = status.time.since(status.committed_time).as_secs();
            let waiting = status.committed_height.steps_from(height);
            let state = format!("its latest block is {age} s old; {waiting} wait to be executed");
            found("not_ready", format!("it is not ready: {state}"));
        }
        let missing = status.peers.iter().filter(|peer| !peer.connected);
        let missing: Vec<_> = missing.map(|peer| self.name_of(peer)).collect();
        if !missing.is_empty() {
            found("missing_peers", format!("it has no link to {}", missing.join(", ")));
        }
        let usual = commonest(self.nodes.iter().map(|(_, other)| &other.version));
        if let Some(usual) = usual.filter(|usual| **usual != status.version) {
            let (its, usual) = (escape(&status.version), escape(usual));
            found("different_version", format!("it runs version {its}, and others run {usual}"));
        }
    }

    fn name_of(&self, peer: &Peer) -> String {
        let known = self.nodes.iter().find(|(_, status)| status.validator == Some(peer.validator));
        known.map_or_else(|| format!("validator {}", peer.validator), |(name, _)| escape(name))
    }
}

/// The earliest, if there is a tie.
fn commonest<T: PartialEq + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let values: Vec<T> = values.collect();
    let count = |value: &T| values.iter().filter(|other| *other == value).count();
    values.iter().rev().copied().max_by_key(count)
}
