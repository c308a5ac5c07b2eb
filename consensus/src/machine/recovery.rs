//! What consensus stores, and starting from it.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use sotto_types::{Round, Signer, Timestamp, ValidatorId};

use super::{Command, Consensus, CurrentRound, Timing};
use crate::{
    Block, BlockRef, Commit, Committee, QuorumCertificate, SigningState, TimeoutCertificate,
    safety::Safety, tree::Tree,
};

/// A crash may lose any suffix of these, but never one from the middle.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    Signing(SigningState),
    Block(Arc<Block>),
    Qc(QuorumCertificate),
    Tc(TimeoutCertificate),
    Commit(Commit),
}

impl Consensus {
    /// Starts above the committed block `root`, from the records persisted so far, in order. The
    /// commands announce again the blocks that those hold.
    pub fn start(
        committee: Arc<Committee>,
        timing: Timing,
        identity: Option<(ValidatorId, Arc<dyn Signer>)>,
        genesis: BlockRef,
        root: Arc<Block>,
        records: impl IntoIterator<Item = Record>,
        now: Timestamp,
    ) -> (Self, Vec<Command>) {
        let mut this = Self {
            committee,
            timing,
            safety: None,
            tree: Tree::new(root),
            high_qc: QuorumCertificate::genesis(genesis),
            high_tc: None,
            decided: None,
            proposals: BTreeMap::new(),
            votes: BTreeMap::new(),
            current: CurrentRound::new(Round(0), now, now),
            signed_earlier: SigningState::default(),
            now,
            commands: Vec::new(),
        };
        for record in records {
            match record {
                Record::Signing(state) => this.signed_earlier = state,
                Record::Block(block) => this.insert(block),
                Record::Qc(qc) => this.high_qc = qc,
                Record::Tc(tc) => this.high_tc = Some(tc),
                Record::Commit(commit) => this.commit(commit),
            }
        }
        this.commands.retain(|command| !matches!(command, Command::Persist(_)));
        this.enter_round();
        if this.signed_earlier.timed_out == this.current.round {
            // The others may be waiting for this very timeout.
            this.current.timeout_at = now;
        }
        this.safety = identity.map(|(id, signer)| {
            let mut safety =
                Safety::new(this.committee.chain(), id, signer, this.signed_earlier.clone());
            safety.raise_floor(this.tree.root().round());
            safety
        });
        let commands = std::mem::take(&mut this.commands);
        (this, commands)
    }

    /// Records that can replace all earlier ones, apart from those of committed blocks.
    pub fn snapshot(&self) -> Vec<Record> {
        let signed = self.safety.as_ref().map_or(&self.signed_earlier, Safety::state);
        let mut records = vec![Record::Qc(self.high_qc.clone()), Record::Signing(signed.clone())];
        records.extend(self.high_tc.clone().map(Record::Tc));
        records.extend(self.tree.connected().cloned().map(Record::Block));
        records
    }
}
