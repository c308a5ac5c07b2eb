//! The way in for messages: limits and signatures, checked away from the replica's thread.

use std::sync::Arc;

use sotto_consensus::{
    self as consensus, Block, BlockRef, Checker, Commit, FinalBlock, Phase, QuorumCertificate,
    Verified, Vote,
};
use sotto_crypto::Opening;
use sotto_ledger::MAX_ENVELOPE_BYTES;
use sotto_types::{Blob, Height};

use crate::{
    Chain, ChainEntry, Lane, Message, Path, Peer, SignedShare,
    message::{MAX_GOSSIP_ENVELOPES, MAX_RANGE_BLOCKS},
};

pub struct Gate {
    chain: Arc<Chain>,
    checker: Checker,
}

/// A message that is within the limits, and whose consensus and share signatures are right.
pub struct Inbound {
    pub(crate) from: Peer,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Consensus { message: Verified<consensus::Message>, share: Option<SignedShare> },
    Share { share: SignedShare, path: Path },
    ShareRequest(Verified<Commit>),
    Qc(Verified<QuorumCertificate>),
    BlockRequest(BlockRef),
    Block(Arc<Block>),
    Envelopes(Vec<Blob>),
    Status(Height),
    RangeRequest(Height),
    Range(Vec<(Verified<FinalBlock>, Opening)>),
}

/// No honest node sends a message that is rejected.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    #[error("only validators may send this message")]
    NotValidator,
    #[error("the message is over the limit on {0}")]
    Limit(&'static str),
    #[error("a share is not signed by its sender, or rides on the wrong message")]
    Share,
    #[error(transparent)]
    Consensus(#[from] consensus::Invalid),
}

impl Gate {
    pub fn new(chain: Arc<Chain>) -> Self {
        Self { checker: Checker::new(chain.committee.clone(), chain.genesis.reference()), chain }
    }

    /// `from` must have been authenticated by the transport.
    pub fn check(&mut self, from: Peer, message: Message) -> Result<Inbound, Rejected> {
        if message.lane() == Lane::Consensus && !from.is_validator() {
            return Err(Rejected::NotValidator);
        }
        let body = match message {
            Message::Consensus { message, share } => self.consensus(from, message, share)?,
            Message::Share { share, path } => Body::Share { share: self.share(from, share)?, path },
            Message::ShareRequest(commit) => Body::ShareRequest(self.checker.commit(commit)?),
            Message::Qc(qc) => Body::Qc(self.checker.certificate(qc)?),
            Message::BlockRequest(block) => Body::BlockRequest(block),
            Message::Block(block) => self.block(&block).map(|()| Body::Block(block))?,
            Message::Envelopes(envelopes) => {
                within_limits(&envelopes, MAX_GOSSIP_ENVELOPES)?;
                Body::Envelopes(envelopes)
            }
            Message::Status(height) => Body::Status(height),
            Message::RangeRequest(height) => Body::RangeRequest(height),
            Message::Range(entries) => self.range(entries)?,
        };
        Ok(Inbound { from, body })
    }

    fn consensus(
        &mut self,
        from: Peer,
        message: consensus::Message,
        share: Option<SignedShare>,
    ) -> Result<Body, Rejected> {
        if let consensus::Message::Proposal(proposal) = &message {
            self.block(&proposal.block)?;
        }
        if share.as_ref().is_some_and(|share| commit_voted(&message) != Some(share.block)) {
            return Err(Rejected::Share);
        }
        let message = self.checker.message(message)?;
        Ok(Body::Consensus { message, share: share.map(|s| self.share(from, s)).transpose()? })
    }

    fn share(&self, from: Peer, signed: SignedShare) -> Result<SignedShare, Rejected> {
        let SignedShare { block, signer, share, signature } = &signed;
        if from != Peer::Validator(*signer) {
            return Err(Rejected::Share);
        }
        if share.0.len() > self.chain.rules.decryptor.max_share_bytes(*signer) {
            return Err(Rejected::Limit("a share's length"));
        }
        let statement = SignedShare::statement(self.chain.rules.chain, *block, share);
        let right = self.chain.committee.verify(*signer, &statement, signature);
        if right { Ok(signed) } else { Err(Rejected::Share) }
    }

    fn block(&self, block: &Block) -> Result<(), Rejected> {
        within_limits(block.payload(), self.chain.max_block_envelopes())
    }

    fn range(&mut self, entries: Vec<ChainEntry>) -> Result<Body, Rejected> {
        if entries.len() > MAX_RANGE_BLOCKS {
            return Err(Rejected::Limit("blocks in a range"));
        }
        let check =
            |ChainEntry { committed, opening }| Ok((self.checker.final_block(committed)?, opening));
        entries.into_iter().map(check).collect::<Result<_, _>>().map(Body::Range)
    }
}

/// The block that `message` is a commit vote for, if it is one.
pub(crate) fn commit_voted(message: &consensus::Message) -> Option<BlockRef> {
    match *message {
        consensus::Message::Vote(Vote { phase: Phase::Commit, block, .. }) => Some(block),
        _ => None,
    }
}

fn within_limits(envelopes: &[Blob], most: usize) -> Result<(), Rejected> {
    if envelopes.len() > most {
        return Err(Rejected::Limit("the number of envelopes"));
    }
    if envelopes.iter().any(|envelope| envelope.len() > MAX_ENVELOPE_BYTES) {
        return Err(Rejected::Limit("an envelope's length"));
    }
    Ok(())
}
