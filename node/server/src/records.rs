//! The API's records, made from the replica's values.

use std::sync::Arc;

use sotto_api::{self as api, ApiError, ErrorCode, TxStatus};
use sotto_consensus::{Block, Header};
use sotto_ledger::{Content, Envelope, InvalidEnvelope, Receipt};
use sotto_mempool::{DropReason, Refusal};
use sotto_replica::{ArchivedBlock, Evidence, Path, Timeline};
use sotto_storage::{ArchivedTransaction, Execution, Outline, Place};
use sotto_types::{Blob, Height, TxId, codec};

/// A committed block, as far as this node has taken it.
#[derive(Clone)]
pub(crate) enum KnownBlock {
    Committed(Arc<Block>),
    Executed(Arc<ArchivedBlock>),
}

impl KnownBlock {
    pub fn block(&self) -> &Block {
        match self {
            Self::Committed(block) => block,
            Self::Executed(archived) => archived.block(),
        }
    }

    pub fn summary(&self) -> api::BlockSummary {
        let block = self.block();
        summary(block.header(), block.payload().len(), self.executed().map(Execution::from))
    }

    pub fn transaction(&self, position: usize) -> api::Transaction {
        let place = Place { height: self.block().height(), position: position as u32 };
        let receipt = self.executed().map(|archived| &archived.receipts[position]);
        placed(place, &self.block().payload()[position], receipt)
    }

    pub fn event(&self) -> api::Event {
        let (height, id, time) =
            (self.block().height(), self.block().id(), self.block().header().time);
        match self {
            Self::Committed(block) => {
                let transactions =
                    block.payload().iter().map(|bytes| Envelope::id_of(bytes)).collect();
                api::Event::Committed(api::CommittedBlock { height, id, time, transactions })
            }
            Self::Executed(archived) => api::Event::Executed(api::ExecutedBlock {
                height,
                id,
                time,
                state_root: archived.state_root,
                path: archived.path.map(path),
                timeline: timeline(archived.timeline),
                transactions: (archived.receipts.iter())
                    .map(|r| api::ExecutedTransaction { id: r.transaction.id, outcome: r.outcome })
                    .collect(),
            }),
        }
    }

    fn executed(&self) -> Option<&ArchivedBlock> {
        if let Self::Executed(archived) = self { Some(archived) } else { None }
    }
}

pub(crate) fn outline(Outline { header, envelopes, execution }: Outline) -> api::BlockSummary {
    summary(&header, envelopes, Some(execution))
}

fn summary(header: &Header, envelopes: usize, execution: Option<Execution>) -> api::BlockSummary {
    api::BlockSummary {
        height: header.height,
        id: header.reference().id,
        parent: header.parent.id,
        round: header.round,
        proposer: (header.height > Height(0)).then_some(header.author),
        time: header.time,
        envelopes,
        state_root: execution.as_ref().map(|execution| execution.state_root),
        path: execution.as_ref().and_then(|execution| execution.path).map(path),
        timeline: execution.as_ref().map(|execution| timeline(execution.timeline)),
        sharers: execution.map(|execution| execution.sharers).unwrap_or_default(),
    }
}

pub(crate) fn archived(found: ArchivedTransaction) -> api::Transaction {
    placed(found.place, &found.envelope, Some(&found.receipt))
}

fn placed(place: Place, bytes: &Blob, receipt: Option<&Receipt>) -> api::Transaction {
    let envelope = Envelope::parse(bytes.clone()).ok();
    api::Transaction {
        id: envelope.as_ref().map_or_else(|| Envelope::id_of(bytes), Envelope::id),
        status: receipt.map_or(TxStatus::Committed, |receipt| receipt.outcome.into()),
        envelope: envelope.as_ref().map(Into::into),
        height: Some(place.height),
        position: Some(place.position),
        outcome: receipt.map(|receipt| receipt.outcome),
        action: receipt.and_then(|receipt| match &receipt.transaction.content {
            Content::Action(action) => Some(action.clone()),
            Content::Undecryptable | Content::Malformed => None,
        }),
        bought: receipt.and_then(|receipt| receipt.bought),
        reason: None,
    }
}

pub(crate) fn proposal(block: &Block, certified: bool) -> api::Proposal {
    let header = block.header();
    api::Proposal {
        height: header.height,
        id: block.id(),
        round: header.round,
        proposer: header.author,
        time: header.time,
        envelopes: block.payload().len(),
        certified,
    }
}

pub(crate) fn pending(envelope: &Envelope) -> api::Transaction {
    api::Transaction {
        envelope: Some(envelope.into()),
        ..unplaced(envelope.id(), TxStatus::Pending)
    }
}

pub(crate) fn dropped(id: TxId, reason: DropReason) -> api::Transaction {
    let reason = match reason {
        DropReason::Expired => api::DropReason::Expired,
        DropReason::NonceUsed => api::DropReason::NonceUsed,
        DropReason::Replaced => api::DropReason::Replaced,
        DropReason::Evicted | DropReason::CannotPayFee => api::DropReason::Evicted,
    };
    api::Transaction { reason: Some(reason), ..unplaced(id, TxStatus::Dropped) }
}

fn unplaced(id: TxId, status: TxStatus) -> api::Transaction {
    api::Transaction {
        id,
        status,
        envelope: None,
        height: None,
        position: None,
        outcome: None,
        action: None,
        bought: None,
        reason: None,
    }
}

pub fn refusal(refusal: Refusal) -> ApiError {
    let code = match refusal {
        Refusal::Invalid(InvalidEnvelope::TooLarge(_)) => ErrorCode::TooLarge,
        Refusal::Invalid(InvalidEnvelope::Malformed(_)) => ErrorCode::MalformedEnvelope,
        Refusal::Invalid(InvalidEnvelope::WrongChain(_)) => ErrorCode::WrongChain,
        Refusal::Invalid(InvalidEnvelope::Signature) => ErrorCode::BadSignature,
        Refusal::Invalid(InvalidEnvelope::Ciphertext(_)) => ErrorCode::BadCiphertext,
        Refusal::NonceUsed { .. } => ErrorCode::NonceUsed,
        Refusal::NonceTooFar { .. } => ErrorCode::SenderLimit,
        Refusal::Expired | Refusal::ExpiresBeforeEpoch => ErrorCode::Expired,
        Refusal::ExpiryTooFar { .. } | Refusal::EpochTooFar { .. } => ErrorCode::ExpiryTooFar,
        Refusal::FeeTooLow { .. } | Refusal::Underpriced { .. } => ErrorCode::FeeTooLow,
        Refusal::CannotPayFee { .. } => ErrorCode::InsufficientFunds,
        Refusal::Full { .. } => ErrorCode::MempoolFull,
        Refusal::Busy(_) => ErrorCode::Busy,
    };
    ApiError::new(code, refusal)
}

pub(crate) fn evidence(evidence: &Evidence) -> api::Evidence {
    let (kind, round) = match evidence {
        Evidence::Equivocation(pair) => {
            (format!("double_{}", evidence.kind().replace(' ', "_")), pair.first.claim.round())
        }
        Evidence::BadShare(share) => ("bad_share".into(), share.block.round),
    };
    api::Evidence {
        validator: evidence.offender(),
        kind,
        round,
        proof: codec::encode(evidence).into(),
    }
}

pub fn path(path: Path) -> api::OpeningPath {
    match path {
        Path::Fast => api::OpeningPath::Fast,
        Path::Slow => api::OpeningPath::Slow,
        Path::Replay => api::OpeningPath::Replay,
    }
}

pub fn timeline(seen: Timeline) -> api::Timeline {
    api::Timeline {
        received: seen.received,
        voted: seen.voted,
        certified: seen.certified,
        committed: seen.committed,
        share_quorum: seen.share_quorum,
        precomputed: seen.precomputed,
        opened: seen.opened,
        executed: seen.executed.unwrap_or_default(),
    }
}
