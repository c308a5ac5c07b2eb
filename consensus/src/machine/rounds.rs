//! Entering rounds, and giving up on them.

use std::collections::BTreeSet;

use sotto_types::{Round, Timestamp};

use super::{Command, Consensus, CurrentRound, Record};
use crate::{
    QuorumCertificate, Timeout, TimeoutCertificate,
    tally::{Counted, TimeoutTally},
};

/// A round's time doubles with every second round that fails in a row, this many times at most.
const MAX_DOUBLINGS: u64 = 4;
/// A reminder goes out after one part in this many of the round's time.
const REMIND_FRACTION: u32 = 6;

impl CurrentRound {
    pub(super) fn new(round: Round, entered: Timestamp, timeout_at: Timestamp) -> Self {
        Self {
            round,
            entered,
            timeout_at,
            remind_at: Timestamp::NEVER,
            vote_at: Timestamp::NEVER,
            valid: BTreeSet::new(),
            timeouts: TimeoutTally::default(),
            sent: Vec::new(),
        }
    }
}

impl Consensus {
    /// Learns from the certificates that a proposal or a timeout carries.
    pub(super) fn on_certificates(
        &mut self,
        qc: &QuorumCertificate,
        tc: Option<&TimeoutCertificate>,
    ) {
        self.on_qc(qc);
        if let Some(tc) = tc {
            self.on_tc(tc);
        }
    }

    pub(super) fn on_qc(&mut self, qc: &QuorumCertificate) {
        if qc.round() <= self.high_qc.round() {
            return;
        }
        self.high_qc = qc.clone();
        self.commands.push(Command::Persist(Record::Qc(qc.clone())));
        self.commands.push(Command::Certified(qc.block));
        self.enter_round();
        self.sign(|safety| safety.commit_vote(qc));
    }

    fn on_tc(&mut self, tc: &TimeoutCertificate) {
        self.on_qc(&tc.high_qc);
        if tc.round >= self.current.round {
            self.high_tc = Some(tc.clone());
            self.commands.push(Command::Persist(Record::Tc(tc.clone())));
            self.enter_round();
        }
    }

    /// Moves to the round after the highest certificate, if that is a new one.
    pub(super) fn enter_round(&mut self) {
        let timed_out = self.high_tc.as_ref().map(|tc| tc.round).unwrap_or_default();
        let round = self.high_qc.round().max(timed_out).next();
        if round > self.current.round {
            let failed = round.steps_from(self.high_qc.round().next());
            let allowed = self.timing.round_timeout * (1 << (failed / 2).min(MAX_DOUBLINGS));
            self.current = CurrentRound::new(round, self.now, self.now + allowed);
            if failed == 0 && self.safety.is_some() && round > Round(1) {
                self.current.remind_at = self.now + self.timing.round_timeout / REMIND_FRACTION;
            }
            self.forget_old_votes();
        }
    }

    /// The TC that began the current round, if one did.
    pub(super) fn entry_tc(&self) -> Option<&TimeoutCertificate> {
        self.high_tc.as_ref().filter(|tc| tc.round.next() == self.current.round)
    }

    pub(super) fn on_tick(&mut self) {
        if self.now >= self.current.remind_at {
            self.current.remind_at = Timestamp::NEVER;
            self.remind();
        }
        if self.now >= self.current.timeout_at {
            self.time_out();
        }
    }

    pub(super) fn on_timeout(&mut self, timeout: Timeout) {
        self.on_certificates(&timeout.qc, timeout.tc.as_ref());
        if timeout.round != self.current.round {
            return;
        }
        let (round, weights) = (timeout.round, self.committee.weights());
        match self.current.timeouts.add(timeout, weights) {
            Counted::Quorum(tc) => self.on_tc(&tc),
            Counted::Conflict(evidence) => self.commands.push(Command::Equivocated(evidence)),
            Counted::Nothing => {
                // An honest validator has given up, so this round may never reach a quorum.
                let hopeless = self.current.timeouts.weight() > weights.tolerated();
                if hopeless && self.safety.as_ref().is_some_and(|s| s.state().timed_out < round) {
                    self.time_out();
                }
            }
        }
    }

    /// Sends a timeout, and again until the round ends.
    fn time_out(&mut self) {
        self.current.timeout_at = self.now + self.timing.round_timeout;
        let (round, qc, tc) = (self.current.round, self.high_qc.clone(), self.entry_tc().cloned());
        self.sign(|safety| safety.timeout(round, &qc, tc.as_ref()));
    }
}
