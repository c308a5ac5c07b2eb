//! Counting signed messages towards a quorum, one from each validator.

use std::collections::{BTreeMap, btree_map::Entry};

use sotto_types::{BlockId, ValidatorId, Weight, Weights};

use crate::{
    Equivocation, QuorumCertificate, Timeout, TimeoutCertificate, Vote, certificate::Signatures,
};

pub(crate) enum Counted<Certificate> {
    /// No news: a repeat, or a step short of a quorum, or one beyond it.
    Nothing,
    Quorum(Certificate),
    Conflict(Box<Equivocation>),
}

impl<Certificate> From<Option<Equivocation>> for Counted<Certificate> {
    fn from(evidence: Option<Equivocation>) -> Self {
        evidence.map_or(Self::Nothing, |evidence| Self::Conflict(Box::new(evidence)))
    }
}

/// The votes of one phase of one round.
#[derive(Default)]
pub(crate) struct VoteTally {
    votes: BTreeMap<ValidatorId, Vote>,
    weights: BTreeMap<BlockId, Weight>,
}

impl VoteTally {
    pub fn has(&self, validator: ValidatorId) -> bool {
        self.votes.contains_key(&validator)
    }

    pub fn add(&mut self, vote: Vote, weights: &Weights) -> Counted<Signatures> {
        match self.votes.entry(vote.signer) {
            Entry::Vacant(place) => place.insert(vote),
            Entry::Occupied(first) => {
                return Equivocation::between(first.get().claim(), vote.claim()).into();
            }
        };
        let weight = self.weights.entry(vote.block.id).or_default();
        let had_quorum = *weight >= weights.quorum();
        *weight += weights.of(vote.signer);
        if had_quorum || *weight < weights.quorum() {
            return Counted::Nothing;
        }
        let agreeing = self.votes.values().filter(|other| other.block == vote.block);
        Counted::Quorum(agreeing.map(|vote| (vote.signer, vote.signature)).collect())
    }
}

/// The timeouts of the current round.
#[derive(Default)]
pub(crate) struct TimeoutTally {
    timeouts: BTreeMap<ValidatorId, Timeout>,
    weight: Weight,
}

impl TimeoutTally {
    pub fn add(&mut self, timeout: Timeout, weights: &Weights) -> Counted<TimeoutCertificate> {
        if let Some(first) = self.timeouts.get(&timeout.signer) {
            return Equivocation::between(first.claim(), timeout.claim()).into();
        }
        let round = timeout.round;
        self.weight += weights.of(timeout.signer);
        self.timeouts.insert(timeout.signer, Timeout { tc: None, ..timeout });
        match self.highest_qc() {
            Some(high_qc) if self.weight >= weights.quorum() => {
                let signed =
                    |timeout: &Timeout| (timeout.signer, timeout.qc.round(), timeout.signature);
                let signatures = self.timeouts.values().map(signed).collect();
                Counted::Quorum(TimeoutCertificate { round, signatures, high_qc: high_qc.clone() })
            }
            _ => Counted::Nothing,
        }
    }

    pub fn weight(&self) -> Weight {
        self.weight
    }

    fn highest_qc(&self) -> Option<&QuorumCertificate> {
        self.timeouts.values().map(|timeout| &timeout.qc).max_by_key(|qc| qc.round())
    }
}
