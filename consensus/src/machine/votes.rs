//! Counting votes and commit votes.

use super::{Command, Consensus};
use crate::{
    Commit, CommitProof, CommitRule, Phase, QuorumCertificate, Vote, safety::Safety, tally::Counted,
};

/// A vote carries no proof that its round has begun, so only those this near the current round
/// are kept. A node that is further behind is brought along by the next proposal or timeout.
const ROUND_WINDOW: u64 = 16;

impl Consensus {
    pub(super) fn on_vote(&mut self, vote: Vote) {
        let Vote { phase, block, .. } = vote;
        if block.round.0.abs_diff(self.current.round.0) > ROUND_WINDOW {
            return;
        }
        let tally = self.votes.entry((block.round, phase)).or_default();
        match (tally.add(vote, self.committee.weights()), phase) {
            (Counted::Nothing, _) => {}
            (Counted::Conflict(evidence), _) => self.commands.push(Command::Equivocated(evidence)),
            (Counted::Quorum(signatures), Phase::Certify) => {
                self.on_qc(&QuorumCertificate { block, signatures });
            }
            (Counted::Quorum(signatures), Phase::Commit) => {
                let rule = CommitRule::CommitVotes;
                let proof = CommitProof { descendants: Vec::new(), rule, signatures };
                self.decide(Commit { block, proof });
            }
        }
    }

    /// Sends the QC that began this round to those who have not commit-voted for it. Otherwise a
    /// leader could hide its block from the next one, who would then miss its turn and be benched.
    pub(super) fn remind(&mut self) {
        let tally = self.votes.get(&(self.high_qc.round(), Phase::Commit));
        let own = self.safety.as_ref().map(Safety::id);
        for (validator, _) in self.committee.weights().iter() {
            if Some(validator) != own && !tally.is_some_and(|tally| tally.has(validator)) {
                self.commands.push(Command::Remind(validator, self.high_qc.clone()));
            }
        }
    }

    pub(super) fn forget_old_votes(&mut self) {
        while let Some(oldest) = self.votes.first_entry()
            && self.current.round.steps_from(oldest.key().0) > ROUND_WINDOW
        {
            oldest.remove();
        }
    }

    #[cfg(test)]
    pub(crate) fn tallies(&self) -> usize {
        self.votes.len()
    }
}
