//! Leaders who propose what, or to whom, they should not.

use std::time::Duration;

use rand::RngExt;
use sotto_consensus::{self as consensus, Phase, Proposal, QuorumCertificate};
use sotto_replica::Message;
use sotto_types::Blob;

use super::{Scene, damaged};

/// Sends every second node another block, with a vote for it.
pub(super) fn equivocate(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Some(proposal) = proposal(&message).filter(|_| scene.to % 2 == 1) else {
        return vec![message];
    };
    let payload = proposal.block.payload();
    let mut messages =
        rebuild(scene, proposal, &proposal.qc, payload[..payload.len() / 2].to_vec());
    if scene.rng.random_bool(0.3) {
        messages.push(message);
    }
    messages
}

pub(super) fn stay_silent(_: &mut Scene<'_>, message: Message) -> Vec<Message> {
    if proposal(&message).is_some() { Vec::new() } else { vec![message] }
}

pub(super) fn send_to_some(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    if scene.rng.random_bool(0.3) { stay_silent(scene, message) } else { vec![message] }
}

/// Proposes the batch of a block that is being abandoned, to collect more shares for it.
pub(super) fn repropose(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Some(proposal) = proposal(&message) else { return vec![message] };
    let mut earlier =
        scene.seen.blocks.range(..proposal.block.reference()).rev().map(|(_, block)| block);
    let sibling = earlier
        .find(|block| block.header().parent == proposal.qc.block && !block.payload().is_empty());
    match sibling {
        Some(sibling) => rebuild(scene, proposal, &proposal.qc, sibling.payload().to_vec()),
        None => vec![message],
    }
}

/// After a timeout, builds on an older QC than the TC allows.
pub(super) fn fork(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Some(proposal) = proposal(&message).filter(|p| p.tc.is_some()) else {
        return vec![message];
    };
    match scene.seen.qcs.range(..proposal.qc.round()).next_back() {
        Some((_, older)) => rebuild(scene, proposal, older, Vec::new()),
        None => vec![message],
    }
}

/// Adds an envelope that is damaged, repeated, or already in the parent.
pub(super) fn break_the_rules(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Some(proposal) = proposal(&message) else { return vec![message] };
    let mut payload = proposal.block.payload().to_vec();
    let parent = scene.seen.blocks.get(&proposal.qc.block);
    let extra = match proposal.block.round().0 % 3 {
        0 => payload.pop().map(|last| damaged(&last, scene.rng)),
        1 => payload.last().cloned(),
        _ => parent.and_then(|parent| parent.payload().first().cloned()),
    };
    payload.extend(extra);
    rebuild(scene, proposal, &proposal.qc, payload)
}

fn proposal(message: &Message) -> Option<&Proposal> {
    match message {
        Message::Consensus { message: consensus::Message::Proposal(proposal), .. } => {
            Some(proposal)
        }
        _ => None,
    }
}

/// A different proposal for the same round, and the leader's vote for it.
fn rebuild(
    scene: &Scene<'_>,
    original: &Proposal,
    qc: &QuorumCertificate,
    payload: Vec<Blob>,
) -> Vec<Message> {
    let Some(parent) = scene.seen.blocks.get(&qc.block) else { return Vec::new() };
    let header = original.block.header();
    let time = header.time + Duration::from_micros(1);
    let block = parent.child(&scene.chain.committee, header.round, time, payload);
    let vote = scene.vote(Phase::Certify, block.reference());
    vec![scene.proposal(block, qc.clone(), original.tc.clone()), vote]
}
