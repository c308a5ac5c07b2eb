//! A block's execution alone, in this process, on a ledger as large as a chain's.

use std::time::Instant;

use sotto_ledger::{Action, Allocation, Amount, Content, Ledger, Revealed};

use super::timings::Timings;
use crate::load::{Crowd, MAX_SENDERS, Transfers};

const BLOCKS: usize = 200;

/// Senders and payees are drawn from all accounts, which is the worst case for the state's tree.
pub(super) fn time(crowd: Crowd, block_size: u32, timings: &mut Timings) {
    let crowd = Crowd(crowd.0.saturating_add(MAX_SENDERS));
    let funded = |number| Allocation::new(crowd.member(number), Amount::tokens(1000));
    let mut ledger = Ledger::new(&Vec::from_iter((0..crowd.0.get()).map(funded)));
    let transfer = |_| {
        let (id, nonce, memo) = Default::default();
        let action = Action::Transfer { to: crowd.anyone(), amount: Transfers::AMOUNT, memo };
        let (sender, content) = (crowd.anyone(), Content::Action(action));
        Revealed { id, sender, nonce, fee: Transfers::AMOUNT, content }
    };
    for _ in 0..BLOCKS {
        let block = (0..block_size).map(transfer).collect();
        let start = Instant::now();
        std::hint::black_box((ledger.execute(block), ledger.root()));
        timings.add("executing a full block", start.elapsed());
    }
}
