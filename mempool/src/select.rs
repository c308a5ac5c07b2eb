//! Choosing a block's envelopes.

use std::collections::HashMap;

use sotto_ledger::{Address, Amount, BlockDraft, CheckedEnvelope, Misfit};
use sotto_types::Nonce;

use crate::Mempool;

/// How far a sender's queue has got in the block being built.
struct Progress {
    next: Nonce,
    /// What is left for fees; `None` once the sender can add no more.
    budget: Option<Amount>,
}

#[derive(Default)]
pub(crate) struct Selection {
    pub chosen: Vec<CheckedEnvelope>,
    /// The envelopes that the block refused while it had room. Each holds up its sender's rest.
    pub refused: Vec<(Address, Nonce)>,
}

impl Mempool {
    /// Fills `draft`, the highest fees first and each sender's envelopes in order of nonce.
    /// `budget` gives what a sender can surely pay in fees, or `None` to pass it over.
    pub fn select(
        &self,
        draft: BlockDraft<'_>,
        budget: impl Fn(&Address) -> Option<Amount>,
    ) -> Vec<CheckedEnvelope> {
        self.fill(draft, budget).chosen
    }

    pub(crate) fn fill(
        &self,
        mut draft: BlockDraft<'_>,
        budget: impl Fn(&Address) -> Option<Amount>,
    ) -> Selection {
        let mut selection = Selection::default();
        let mut senders = HashMap::new();
        for (reached, envelope) in self.ranked.iter().rev().take_while(|(rank, _)| rank.ready) {
            let sender = envelope.sender();
            let queue = &self.queues[&sender];
            let start = || Progress { next: queue.next_nonce, budget: budget(&sender) };
            let progress = senders.entry(sender).or_insert_with(start);
            // This one may unblock later nonces, which ranked higher and have been passed.
            while let Some(budget) = progress.budget
                && let Some(rank) =
                    queue.entries.get(&progress.next).filter(|rank| *rank >= reached)
            {
                progress.budget = budget.checked_sub(rank.fee);
                if progress.budget.is_none() {
                    break;
                }
                match draft.try_add(&self.ranked[rank]) {
                    Ok(()) => selection.chosen.push(self.ranked[rank].clone()),
                    Err(Misfit::Full) => return selection,
                    Err(_) => {
                        selection.refused.push((sender, progress.next));
                        progress.budget = None;
                    }
                }
                progress.next = progress.next.next();
            }
        }
        selection
    }
}
