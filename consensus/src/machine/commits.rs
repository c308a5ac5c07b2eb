//! The two commit rules, and applying a commit once its blocks are known.

use super::{Command, Consensus, Record};
use crate::{Commit, CommitProof, CommitRule, FinalBlock};

impl Consensus {
    /// Notes that a block is committed. It takes effect when the block is connected.
    pub(super) fn decide(&mut self, commit: Commit) {
        let known = self.decided.as_ref().map_or(self.tree.root().round(), |top| top.block.round);
        if commit.block.round > known {
            self.decided = Some(commit);
        }
    }

    pub(super) fn on_synced(&mut self, FinalBlock { block, proof }: FinalBlock) {
        if block.header().parent == self.tree.root().reference() {
            let commit = Commit { block: block.reference(), proof };
            self.insert(block);
            self.commit(commit);
        }
    }

    pub(super) fn try_commit(&mut self) {
        if let Some(commit) = self.decided.clone() {
            self.commit(commit);
        }
        // A QC for a child in the very next round commits its parent, with no commit votes.
        if let Some(child) = self.tree.get(&self.high_qc.block).map(|block| block.header())
            && child.is_consecutive()
            && child.parent.round > self.tree.root().round()
        {
            let proof = CommitProof {
                descendants: vec![child.clone()],
                rule: CommitRule::TwoChain,
                signatures: self.high_qc.signatures.clone(),
            };
            self.commit(Commit { block: child.parent, proof });
        }
    }

    /// Commits a block and its ancestors, if it is connected.
    pub(super) fn commit(&mut self, commit: Commit) {
        let tip = commit.block;
        let branch = self.tree.branch(&tip);
        if branch.is_empty() {
            return;
        }
        let mut proof = commit.proof.clone();
        self.commands.push(Command::Persist(Record::Commit(commit)));
        let mut proven = Vec::with_capacity(branch.len());
        for block in branch {
            let for_parent = proof.for_parent(block.header());
            proven.push(FinalBlock { block, proof: std::mem::replace(&mut proof, for_parent) });
        }
        for committed in proven.into_iter().rev() {
            let abandoned = self.tree.advance(committed.block.clone());
            self.commands.push(Command::Committed(committed));
            self.commands.extend(abandoned.into_iter().map(Command::Abandoned));
        }
        self.decided.take_if(|decided| decided.block.round <= tip.round);
        self.proposals.retain(|_, proposal| proposal.block.round() >= tip.round);
        if let Some(safety) = &mut self.safety {
            safety.raise_floor(tip.round);
        }
    }
}
