//! Signed proof that a validator misbehaved.

use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};
use sotto_consensus::Equivocation;
use sotto_types::ValidatorId;

use crate::{Record, Replica, Report, SignedShare};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Evidence {
    Equivocation(Box<Equivocation>),
    /// A share that fails its check against the committed block that it names.
    BadShare(Box<SignedShare>),
}

impl Evidence {
    pub fn offender(&self) -> ValidatorId {
        match self {
            Self::Equivocation(pair) => pair.first.signer,
            Self::BadShare(share) => share.signer,
        }
    }

    /// What the offender signed: "proposal", "vote", "commit vote", "timeout" or "share".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Equivocation(pair) => pair.first.claim.kind(),
            Self::BadShare(_) => Self::BAD_SHARE,
        }
    }

    const BAD_SHARE: &str = "share";

    pub(crate) fn key(&self) -> (ValidatorId, &'static str) {
        (self.offender(), self.kind())
    }
}

impl Replica {
    /// Keeps the first piece of each kind against each validator: more would prove no more.
    pub(crate) fn on_evidence(&mut self, evidence: Evidence) {
        if let Entry::Vacant(place) = self.evidence.entry(evidence.key()) {
            place.insert(evidence.clone());
            self.outbox.persist(Record::Evidence(evidence.clone()));
            self.outbox.report(Report::Evidence(evidence));
        }
    }

    pub(crate) fn has_sent_bad_share(&self, validator: ValidatorId) -> bool {
        self.evidence.contains_key(&(validator, Evidence::BAD_SHARE))
    }
}
