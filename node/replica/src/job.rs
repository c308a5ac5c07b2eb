//! The costly work, which a driver runs away from the replica's thread.

use std::sync::Arc;

use rayon::prelude::*;
use sotto_consensus::BlockRef;
use sotto_crypto::{
    Batch, Cancel, CombineError, InvalidOpening, Opened, Opening, Precomputed, Share,
};
use sotto_ledger::{CheckedEnvelope, Envelope, InvalidEnvelope, Rules};
use sotto_types::{Round, ValidatorId};

use crate::{Chain, Identity, SignedShare};

/// Enough to fill the vector lanes, and few enough to spread a block over 16 threads.
const CHECK_CHUNK: usize = 32;

pub(crate) type Verdicts = Vec<Result<CheckedEnvelope, InvalidEnvelope>>;

/// In order of urgency: what holds up execution, then votes, then shares, then later blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum JobKind {
    /// Combine shares, check the key, and decrypt.
    Open,
    /// Decrypt from a peer's opening.
    Replay,
    /// Check those of a block's envelopes that the mempool has not.
    CheckBlock,
    Share,
    Precompute,
    /// Check envelopes from wallets and gossip.
    Admit,
}

pub struct Job {
    pub(crate) chain: Arc<Chain>,
    pub(crate) work: Work,
}

pub(crate) enum Work {
    Admit { number: u64, envelopes: Vec<Envelope> },
    Block { block: BlockRef, cancel: Cancel, step: Step },
}

pub(crate) enum Step {
    Check(Vec<Envelope>),
    Share(Arc<Batch>, Identity),
    Precompute(Arc<Batch>),
    Open(Arc<Batch>, Precomputed, Vec<(ValidatorId, Share)>),
    Replay(Arc<Batch>, Opening),
}

/// For [`Event::Computed`](crate::Event::Computed).
pub struct JobResult(pub(crate) Finished);

pub(crate) enum Finished {
    Admit { number: u64, verdicts: Verdicts },
    Block { block: BlockRef, result: StepResult },
    Cancelled,
}

pub(crate) enum StepResult {
    Checked(Verdicts),
    Share(SignedShare),
    Precomputed(Precomputed),
    Opened(Result<Opened, CombineError>),
    Replayed(Result<Opened, InvalidOpening>),
}

impl Job {
    pub fn kind(&self) -> JobKind {
        self.describe().0
    }

    /// How many envelopes the job works on.
    pub fn size(&self) -> usize {
        self.describe().1
    }

    /// Run the job with the least value first.
    pub fn priority(&self) -> (JobKind, Round) {
        match &self.work {
            Work::Admit { .. } => (self.kind(), Round(0)),
            Work::Block { block, .. } => (self.kind(), block.round),
        }
    }

    /// Spreads over the current rayon pool. Returns at once if the block has been abandoned.
    pub fn run(self) -> JobResult {
        let rules = &self.chain.rules;
        JobResult(match self.work {
            Work::Admit { number, envelopes } => {
                Finished::Admit { number, verdicts: check(rules, &envelopes) }
            }
            Work::Block { block, cancel, step } => (step.run(rules, block, &cancel))
                .map_or(Finished::Cancelled, |result| Finished::Block { block, result }),
        })
    }

    fn describe(&self) -> (JobKind, usize) {
        match &self.work {
            Work::Admit { envelopes, .. } => (JobKind::Admit, envelopes.len()),
            Work::Block { step, .. } => match step {
                Step::Check(envelopes) => (JobKind::CheckBlock, envelopes.len()),
                Step::Share(batch, _) => (JobKind::Share, batch.ciphertexts.len()),
                Step::Precompute(batch) => (JobKind::Precompute, batch.ciphertexts.len()),
                Step::Open(batch, ..) => (JobKind::Open, batch.ciphertexts.len()),
                Step::Replay(batch, _) => (JobKind::Replay, batch.ciphertexts.len()),
            },
        }
    }
}

impl Step {
    fn run(self, rules: &Rules, block: BlockRef, cancel: &Cancel) -> Option<StepResult> {
        if cancel.is_raised() {
            return None;
        }
        let decryptor = &rules.decryptor;
        Some(match self {
            Self::Check(envelopes) => StepResult::Checked(check(rules, &envelopes)),
            Self::Share(batch, Identity { id, signer, sharer }) => {
                let share = sharer.share(&batch);
                let signature = signer.sign(&SignedShare::statement(rules.chain, block, &share));
                StepResult::Share(SignedShare { block, signer: id, share, signature })
            }
            Self::Precompute(batch) => {
                StepResult::Precomputed(decryptor.precompute(&batch, cancel)?)
            }
            Self::Open(batch, precomputed, shares) => {
                let key = decryptor.combine(&batch, &precomputed, &shares);
                StepResult::Opened(key.map(|key| decryptor.open(&batch, &precomputed, &key)))
            }
            Self::Replay(batch, opening) => {
                StepResult::Replayed(decryptor.replay(&batch, &opening))
            }
        })
    }
}

fn check(rules: &Rules, envelopes: &[Envelope]) -> Verdicts {
    if envelopes.len() <= CHECK_CHUNK {
        return rules.check(envelopes);
    }
    envelopes.par_chunks(CHECK_CHUNK).flat_map_iter(|chunk| rules.check(chunk)).collect()
}
