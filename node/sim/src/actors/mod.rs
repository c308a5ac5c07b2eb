//! Byzantine behaviours. Each rewrites the messages of an otherwise ordinary replica, knowing
//! all that has ever been sent, and signing with that validator's keys.

mod leaders;
mod servers;
mod sharers;
mod voters;

use std::{fmt, sync::Arc};

use rand::{RngExt, rngs::StdRng};
use sotto_consensus::{
    self as consensus, Block, BlockRef, Claim, Phase, Proposal, QuorumCertificate, Timeout,
    TimeoutCertificate, Vote,
};
use sotto_crypto::Share;
use sotto_replica::{Chain, Identity, Message, SignedShare};
use sotto_types::{Blob, Round, Signature};

use crate::{NodeIndex, monitor::Seen};

#[derive(Clone, Copy)]
pub struct Actor {
    pub name: &'static str,
    /// Gives what is sent in place of one message to one node.
    pub act: fn(&mut Scene<'_>, Message) -> Vec<Message>,
}

pub const ACTORS: &[Actor] = &[
    Actor { name: "equivocating leader", act: leaders::equivocate },
    Actor { name: "silent leader", act: leaders::stay_silent },
    Actor { name: "selective leader", act: leaders::send_to_some },
    Actor { name: "re-proposing leader", act: leaders::repropose },
    Actor { name: "forking leader", act: leaders::fork },
    Actor { name: "invalid leader", act: leaders::break_the_rules },
    Actor { name: "reckless voter", act: voters::vote_for_anything },
    Actor { name: "forgetful voter", act: voters::hide_the_lock },
    Actor { name: "voter from the future", act: voters::vote_ahead },
    Actor { name: "wrong shares", act: sharers::corrupt },
    Actor { name: "withheld shares", act: sharers::withhold },
    Actor { name: "repeated shares", act: sharers::repeat },
    Actor { name: "other-block shares", act: sharers::reuse },
    Actor { name: "server of wrong blocks", act: servers::serve_wrong_blocks },
    Actor { name: "server of wrong keys", act: servers::serve_wrong_keys },
];

/// What an actor has to work with.
pub struct Scene<'a> {
    pub chain: &'a Chain,
    pub identity: &'a Identity,
    pub seen: &'a Seen,
    pub to: NodeIndex,
    pub rng: &'a mut StdRng,
}

impl fmt::Debug for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Scene<'_> {
    pub(crate) fn play(&mut self, actors: &[Actor], message: Message) -> Vec<Message> {
        actors.iter().fold(vec![message], |messages, actor| {
            messages.into_iter().flat_map(|message| (actor.act)(self, message)).collect()
        })
    }

    pub fn proposal(
        &self,
        block: Block,
        qc: QuorumCertificate,
        tc: Option<TimeoutCertificate>,
    ) -> Message {
        let signature = self.sign(Claim::Proposal(block.reference()));
        plain(consensus::Message::Proposal(Proposal { block: Arc::new(block), qc, tc, signature }))
    }

    pub fn vote(&self, phase: Phase, block: BlockRef) -> Message {
        let signature = self.sign(phase.claim(block));
        plain(consensus::Message::Vote(Vote { phase, block, signer: self.identity.id, signature }))
    }

    pub fn timeout(
        &self,
        round: Round,
        qc: QuorumCertificate,
        tc: Option<TimeoutCertificate>,
    ) -> Message {
        let signature = self.sign(Claim::Timeout { round, qc_round: qc.round() });
        plain(consensus::Message::Timeout(Timeout {
            round,
            qc,
            tc,
            signer: self.identity.id,
            signature,
        }))
    }

    pub fn share(&self, block: BlockRef, share: Share) -> SignedShare {
        let statement = SignedShare::statement(self.chain.rules.chain, block, &share);
        let signature = self.identity.signer.sign(&statement);
        SignedShare { block, signer: self.identity.id, share, signature }
    }

    pub fn sign(&self, claim: Claim) -> Signature {
        self.identity.signer.sign(&claim.statement(self.chain.rules.chain))
    }
}

fn plain(message: consensus::Message) -> Message {
    Message::Consensus { message, share: None }
}

/// Flips one bit, or adds a byte if there is none.
fn damaged(bytes: &[u8], rng: &mut StdRng) -> Blob {
    let mut bytes = bytes.to_vec();
    match bytes.len() {
        0 => bytes.push(0),
        length => bytes[rng.random_range(0..length)] ^= 1 << rng.random_range(0..8),
    }
    bytes.into()
}
