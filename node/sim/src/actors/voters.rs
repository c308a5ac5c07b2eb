//! Voters who ignore the safety rules.

use rand::{RngExt, seq::IteratorRandom};
use sotto_consensus::{self as consensus, BlockRef, Phase, QuorumCertificate};
use sotto_replica::Message;
use sotto_types::{BlockId, Round};

use super::Scene;

/// With each message, votes and commit-votes for some block of that round, valid or not.
pub(super) fn vote_for_anything(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Some(round) = round(&message) else { return vec![message] };
    let from_round = scene.seen.blocks.range(BlockRef { round, id: BlockId::default() }..);
    let block =
        from_round.map(|(block, _)| *block).take_while(|b| b.round == round).choose(scene.rng);
    let votes =
        block.into_iter().flat_map(|b| [Phase::Certify, Phase::Commit].map(|p| scene.vote(p, b)));
    votes.chain([message]).collect()
}

/// Times out naming the genesis, so that a TC may forget a certified block.
pub(super) fn hide_the_lock(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Message::Consensus { message: consensus::Message::Timeout(timeout), .. } = &message else {
        return vec![message];
    };
    let genesis = QuorumCertificate::genesis(scene.chain.genesis.reference());
    vec![scene.timeout(timeout.round, genesis, timeout.tc.clone())]
}

/// Adds votes and timeouts for rounds that have not begun, up to the last that there can be.
pub(super) fn vote_ahead(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Some(round) = round(&message).filter(|_| scene.rng.random_bool(0.2)) else {
        return vec![message];
    };
    let round = round.plus(u64::MAX >> scene.rng.random_range(0..64));
    let vote = scene.vote(Phase::Certify, BlockRef { round, id: BlockId::default() });
    let timeout =
        scene.seen.qcs.values().next_back().map(|qc| scene.timeout(round, qc.clone(), None));
    [message, vote].into_iter().chain(timeout).collect()
}

fn round(message: &Message) -> Option<Round> {
    let Message::Consensus { message, .. } = message else { return None };
    Some(message.claim().claim.round())
}
