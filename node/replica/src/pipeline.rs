//! Takes each block from its arrival to its plaintexts.
//!
//! On arrival its envelopes are checked, which earns the vote. The validator's share and the
//! precomputation start at once, and run while the votes are in flight. Opening starts when the
//! block is committed and a quorum of shares is in.

use std::sync::Arc;

use sotto_consensus::{self as consensus, Block, BlockRef};
use sotto_crypto::{Batch, BatchTime, CombineError, Context, Opened, Opening, Sharing};
use sotto_ledger::Envelope;
use sotto_types::{Blob, Timestamp};

use crate::{
    Chain, Command, Halt, Job, Path, Replica, Report,
    job::{Step, StepResult, Verdicts, Work},
    slot::{Slot, Task},
};

impl Replica {
    pub(crate) fn on_connected(&mut self, block: Arc<Block>) {
        let parse = |bytes: &Blob| self.chain.rules.parse(bytes.clone());
        let parsed: Result<Vec<Envelope>, _> = block.payload().iter().map(parse).collect();
        let (reference, fault) = (block.reference(), parsed.as_ref().err().cloned());
        let mut slot = Slot::new(block, parsed.unwrap_or_default(), self.now);
        let known = slot.envelopes.iter().filter_map(|envelope| self.mempool.get(&envelope.id()));
        slot.checked.extend(known.map(|checked| (checked.id(), checked.clone())));
        self.slots.insert(slot);
        if let Some(fault) = fault {
            self.judge(reference, Err(fault.to_string()));
        }
        self.claim_early_shares(reference);
    }

    pub(crate) fn on_abandoned(&mut self, block: BlockRef) {
        if let Some(slot) = self.slots.remove(&block) {
            self.take_back(slot.checked_envelopes());
        }
    }

    pub(crate) fn on_step(&mut self, block: BlockRef, result: StepResult) -> Result<(), Halt> {
        let Some(slot) = self.slots.change(&block) else { return Ok(()) };
        match result {
            StepResult::Checked(verdicts) => self.on_checked(block, verdicts),
            StepResult::Share(share) => slot.own_share = Task::Done(share),
            StepResult::Precomputed(precomputed) => {
                slot.precomputed = Task::Done(precomputed);
                slot.timeline.precomputed = Some(self.now);
            }
            StepResult::Opened(Ok(opened)) | StepResult::Replayed(Ok(opened)) => {
                slot.opened = Task::Done(opened);
                slot.timeline.opened = Some(self.now);
            }
            StepResult::Opened(Err(CombineError::Blame(offenders))) => {
                slot.opened = Task::Waiting;
                self.on_bad_shares(block, &offenders);
            }
            // They were a quorum, so trying again would fail again.
            StepResult::Opened(Err(CombineError::BelowQuorum)) => {
                return Err(Halt::KeyMismatch(slot.block.height()));
            }
            StepResult::Replayed(Err(_)) => {
                slot.opened = Task::Waiting;
                if let Some((peer, _)) = slot.offer.take() {
                    self.on_sync_failed(peer);
                }
            }
        }
        Ok(())
    }

    /// Takes every step that the block is now ready for.
    pub(crate) fn advance(&mut self, block: BlockRef) {
        self.start_check(block);
        self.release_share(block);
        let Some(slot) = self.slots.get_mut(&block) else { return };
        let Some(Ok(batch)) = slot.batch.done().cloned() else { return };
        if batch.ciphertexts.is_empty() {
            slot.opened =
                Task::Done(Opened { plaintexts: Vec::new(), opening: Opening::default() });
            return;
        }
        let mut steps = Vec::new();
        if let Some((_, opening)) = &slot.offer {
            if slot.opened.start() {
                slot.path = Some(Path::Replay);
                slot.sharers.clear();
                steps.push(Step::Replay(batch, opening.clone()));
            }
        } else {
            if let Some(identity) = &self.identity
                && self.chain.rules.decryptor.sharing() != Sharing::None
                && slot.own_share.start()
            {
                steps.push(Step::Share(batch.clone(), identity.clone()));
            }
            let is_due = slot.is_committed() || !self.chain.options.precompute_after_commit;
            if is_due && slot.precomputed.start() {
                steps.push(Step::Precompute(batch.clone()));
            }
            if slot.opened.is_waiting() {
                steps.extend(start_open(slot, batch, &self.chain, self.now));
            }
        }
        for step in steps {
            self.outbox.push(compute(&self.chain, slot, step));
        }
    }

    fn start_check(&mut self, block: BlockRef) {
        let Some(slot) = self.slots.get_mut(&block) else { return };
        if !slot.batch.start() {
            return;
        }
        let is_unknown = |envelope: &&Envelope| !slot.checked.contains_key(&envelope.id());
        let unknown: Vec<_> = slot.envelopes.iter().filter(is_unknown).cloned().collect();
        if unknown.is_empty() {
            self.on_checked(block, Vec::new());
        } else {
            self.outbox.push(compute(&self.chain, slot, Step::Check(unknown)));
        }
    }

    fn on_checked(&mut self, block: BlockRef, verdicts: Verdicts) {
        let Some(slot) = self.slots.get_mut(&block) else { return };
        for verdict in verdicts {
            match verdict {
                Ok(checked) => drop(slot.checked.insert(checked.id(), checked)),
                Err(fault) => return self.judge(block, Err(fault.to_string())),
            }
        }
        if let Some(verdict) = self.slots.get(&block).map(|slot| self.batch_of(slot)) {
            self.judge(block, verdict);
        }
    }

    /// Applies the rules that depend on the block's place in the chain.
    fn batch_of(&self, slot: &Slot) -> Result<Arc<Batch>, String> {
        let header = slot.block.header();
        let time = BatchTime { block: header.time, last_batch: header.last_payload_time };
        let ancestors = self.slots.branch(&header.parent);
        let nonces = |sender: &_| ancestors.next_nonce(&self.ledger, sender);
        let mut draft = self.chain.rules.draft(time, &nonces);
        let mut ciphertexts = Vec::with_capacity(slot.envelopes.len());
        for envelope in slot.checked_envelopes() {
            draft.try_add(envelope).map_err(|misfit| misfit.to_string())?;
            ciphertexts.push(envelope.verified_ciphertext().clone());
        }
        let context = Context { chain: self.chain.rules.chain, block: slot.block.id() };
        Ok(Arc::new(Batch { context, time, ciphertexts }))
    }

    fn judge(&mut self, block: BlockRef, verdict: Result<Arc<Batch>, String>) {
        let Some(slot) = self.slots.get_mut(&block) else { return };
        let (author, fault) = (slot.block.header().author, verdict.as_ref().err().cloned());
        slot.batch = Task::Done(verdict);
        match fault {
            None => self.run_consensus(consensus::Event::Valid(block)),
            Some(reason) => {
                self.outbox.report(Report::InvalidBlock { round: block.round, author, reason });
            }
        }
    }
}

/// No plaintext exists in a node before the block is committed.
fn start_open(slot: &mut Slot, batch: Arc<Batch>, chain: &Chain, now: Timestamp) -> Option<Step> {
    let path = slot.quorum(chain)?;
    slot.timeline.share_quorum.get_or_insert(now);
    let precomputed = slot.precomputed.done()?.clone();
    if !slot.is_committed() || !slot.opened.start() {
        return None;
    }
    slot.path = Some(path);
    let usable = slot.shares.values().filter(|(_, released)| *released <= path);
    let shares = usable.map(|(signed, _)| (signed.signer, signed.share.clone()));
    slot.sharers = shares.clone().map(|(signer, _)| signer).collect();
    Some(Step::Open(batch, precomputed, shares.collect()))
}

fn compute(chain: &Arc<Chain>, slot: &Slot, step: Step) -> Command {
    let work = Work::Block { block: slot.block.reference(), cancel: slot.cancel.clone(), step };
    Command::Compute(Job { chain: chain.clone(), work })
}
