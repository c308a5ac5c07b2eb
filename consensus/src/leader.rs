//! Who leads a round.
//!
//! Turns go round in proportion to weight. A validator who misses a turn is benched: it is passed
//! over for a while, twice as long after each further miss. The list of penalties is part of each
//! header, so after a QC the leader follows from the certified block alone, and after a TC from
//! the round alone. Neither depends on what a node has seen committed.

use serde::{Deserialize, Serialize};
use sotto_types::{Round, ValidatorId, Weight, Weights};

use crate::{Committee, Header};

/// A first miss benches a validator for this many rounds for each member of the committee.
const BENCH_ROUNDS_PER_MEMBER: u64 = 16;
const MAX_DOUBLINGS: u8 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Penalty {
    pub validator: ValidatorId,
    pub doublings: u8,
    /// The first round in which the validator may lead again.
    pub until: Round,
}

/// One turn for each unit of weight, with each validator's turns spread evenly.
pub(crate) fn rota(weights: &Weights) -> Vec<ValidatorId> {
    let mut turns: Vec<_> = (weights.iter())
        .flat_map(|(validator, weight)| (0..weight.0).map(move |turn| (validator, turn, weight.0)))
        .collect();
    // Turn k of w falls at (2k + 1) / 2w of the way through.
    turns.sort_by(|(_, k, w), (_, l, v)| ((2 * k + 1) * v).cmp(&((2 * l + 1) * w)));
    turns.into_iter().map(|(validator, ..)| validator).collect()
}

impl Committee {
    /// Who may propose a child of `parent` in `round`.
    pub fn leader(&self, parent: &Header, round: Round) -> ValidatorId {
        let start = (round.0 % self.rota.len() as u64) as usize;
        let scheduled = self.rota[start];
        if parent.round.next() != round {
            return scheduled;
        }
        let benched = self.benched(parent, round);
        let mut turns = self.rota[start..].iter().chain(&self.rota[..start]).copied();
        turns.find(|validator| !benched.contains(validator)).unwrap_or(scheduled)
    }

    /// Under a third of the weight, so that no run of timeouts benches every honest validator.
    fn benched(&self, parent: &Header, round: Round) -> Vec<ValidatorId> {
        let mut total = Weight(0);
        let mut fits = |validator: &ValidatorId| {
            let with = total + self.weights().of(*validator);
            let fits = with <= self.weights().tolerated();
            if fits {
                total = with;
            }
            fits
        };
        let current = parent.penalties.iter().filter(|penalty| penalty.until > round);
        current.map(|penalty| penalty.validator).filter(|validator| fits(validator)).collect()
    }

    /// The penalties in a child of `parent` in `round`: the rounds between the two were missed.
    pub(crate) fn penalties(&self, parent: &Header, round: Round) -> Vec<Penalty> {
        let members = self.weights().validators();
        let mut penalties = parent.penalties.clone();
        // Rounds missed before the first block show only that nodes started at different times.
        let counted = if parent.height.0 > 0 { members } else { 0 };
        for missed in (parent.round.next().0..round.0).take(counted) {
            let validator = self.leader(parent, Round(missed));
            let earlier = penalties.iter().position(|penalty| penalty.validator == validator);
            let doublings =
                earlier.map_or(0, |at| penalties.remove(at).doublings.saturating_add(1));
            let doublings = doublings.min(MAX_DOUBLINGS);
            let until = round.plus((BENCH_ROUNDS_PER_MEMBER * members as u64) << doublings);
            penalties.insert(0, Penalty { validator, doublings, until });
        }
        let author = self.leader(parent, round);
        penalties.retain(|penalty| penalty.validator != author);
        penalties
    }
}
