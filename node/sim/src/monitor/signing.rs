//! What an honest validator may sign after what, judged from the network alone and across its
//! restarts. This restates the protocol's rules on purpose: it must not share a bug with them.

use std::collections::HashMap;

use sotto_consensus::{Claim, Message};
use sotto_types::{Round, ValidatorId};

use super::Violation;

#[derive(Default)]
pub(super) struct SigningHistory {
    signed: HashMap<(&'static str, Round), Claim>,
    last_timeout: Option<Claim>,
    /// The highest QC that the validator has commit-voted for, and the claim that did so.
    lock: Option<Claim>,
}

impl SigningHistory {
    pub fn add(&mut self, validator: ValidatorId, message: &Message) -> Result<(), Violation> {
        let later = message.claim().claim;
        let earlier = match self.signed.insert((later.kind(), later.round()), later) {
            Some(same) if same == later => return Ok(()),
            Some(other) => Some(other),
            None => self.broken_promise(later),
        };
        match later {
            Claim::Timeout { .. } => self.last_timeout = Some(later),
            Claim::CommitVote(block) if self.lock.is_none_or(|lock| lock.round() < block.round) => {
                self.lock = Some(later);
            }
            _ => {}
        }
        earlier.map_or(Ok(()), |earlier| Err(Violation::Signed { validator, earlier, later }))
    }

    fn broken_promise(&self, claim: Claim) -> Option<Claim> {
        let given_up = self.last_timeout.filter(|timeout| claim.round() <= timeout.round());
        match claim {
            Claim::Timeout { qc_round, .. } => {
                given_up.or(self.lock.filter(|lock| qc_round < lock.round()))
            }
            _ => given_up,
        }
    }
}
