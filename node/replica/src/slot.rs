//! The blocks between arrival and execution, and how far each has got.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use sotto_consensus::{Block, BlockRef};
use sotto_crypto::{Batch, Cancel, Opened, Opening, Precomputed};
use sotto_ledger::{Address, CheckedEnvelope, Envelope, Ledger};
use sotto_types::{Nonce, Timestamp, TxId, ValidatorId};

use crate::{Path, Peer, SignedShare, Timeline};

pub(crate) struct Slot {
    pub block: Arc<Block>,
    pub envelopes: Vec<Envelope>,
    /// The next nonce, after this block, of each sender in it.
    next_nonces: HashMap<Address, Nonce>,
    /// The envelopes whose signatures and proofs are known to be right.
    pub checked: HashMap<TxId, CheckedEnvelope>,
    /// The verdict on the block: its batch, or what is wrong with it.
    pub batch: Task<Result<Arc<Batch>, String>>,
    /// Secret until it is released.
    pub own_share: Task<SignedShare>,
    pub released: Option<Path>,
    pub shares: BTreeMap<ValidatorId, (SignedShare, Path)>,
    pub precomputed: Task<Precomputed>,
    /// A peer's opening, unchecked. While there is one, no other work is started.
    pub offer: Option<(Peer, Opening)>,
    pub opened: Task<Opened>,
    /// How `opened` is being, or was, found.
    pub path: Option<Path>,
    /// Whose shares it is being, or was, found from.
    pub sharers: Vec<ValidatorId>,
    pub timeline: Timeline,
    pub cancel: Cancel,
}

pub(crate) enum Task<T> {
    Waiting,
    Running,
    Done(T),
}

/// Every connected block that is neither executed nor abandoned.
#[derive(Default)]
pub(crate) struct Slots {
    slots: BTreeMap<BlockRef, Slot>,
    /// The slots that have changed since they were last advanced.
    changed: BTreeSet<BlockRef>,
}

impl<T> Task<T> {
    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Waiting)
    }

    /// Whether the task was waiting, in which case it is now running.
    pub fn start(&mut self) -> bool {
        let waiting = self.is_waiting();
        if waiting {
            *self = Self::Running;
        }
        waiting
    }

    pub fn done(&self) -> Option<&T> {
        if let Self::Done(value) = self { Some(value) } else { None }
    }
}

impl Slot {
    pub fn new(block: Arc<Block>, envelopes: Vec<Envelope>, now: Timestamp) -> Self {
        let next = |envelope: &Envelope| (envelope.sender(), envelope.terms().nonce.next());
        Self {
            block,
            next_nonces: envelopes.iter().map(next).collect(),
            envelopes,
            checked: HashMap::new(),
            batch: Task::Waiting,
            own_share: Task::Waiting,
            released: None,
            shares: BTreeMap::new(),
            precomputed: Task::Waiting,
            offer: None,
            opened: Task::Waiting,
            path: None,
            sharers: Vec::new(),
            timeline: Timeline { received: Some(now), ..Timeline::default() },
            cancel: Cancel::default(),
        }
    }

    pub fn is_committed(&self) -> bool {
        self.timeline.committed.is_some()
    }

    /// The block's envelopes that are known to be right, in order.
    pub fn checked_envelopes(&self) -> impl Iterator<Item = &CheckedEnvelope> {
        self.envelopes.iter().filter_map(|envelope| self.checked.get(&envelope.id()))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.cancel.raise();
    }
}

impl Slots {
    pub fn insert(&mut self, slot: Slot) {
        self.changed.insert(slot.block.reference());
        self.slots.insert(slot.block.reference(), slot);
    }

    pub fn remove(&mut self, block: &BlockRef) -> Option<Slot> {
        self.slots.remove(block)
    }

    pub fn get(&self, block: &BlockRef) -> Option<&Slot> {
        self.slots.get(block)
    }

    /// For a change that may let the slot take another step.
    pub fn change(&mut self, block: &BlockRef) -> Option<&mut Slot> {
        let slot = self.slots.get_mut(block)?;
        self.changed.insert(*block);
        Some(slot)
    }

    /// For taking those steps.
    pub fn get_mut(&mut self, block: &BlockRef) -> Option<&mut Slot> {
        self.slots.get_mut(block)
    }

    pub fn next_changed(&mut self) -> Option<BlockRef> {
        self.changed.pop_first()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Slot> {
        self.slots.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.slots.values_mut()
    }

    /// The unexecuted blocks with envelopes on the branch that ends at `tip`.
    pub fn branch(&self, tip: &BlockRef) -> Branch<'_> {
        let parent = |slot: &&Slot| self.get(&slot.block.header().parent);
        let slots = std::iter::successors(self.get(tip), parent);
        Branch(slots.filter(|slot| !slot.envelopes.is_empty()).collect())
    }
}

/// Slots from the newest back.
pub(crate) struct Branch<'a>(Vec<&'a Slot>);

impl Branch<'_> {
    pub fn blocks(&self) -> usize {
        self.0.len()
    }

    pub fn oldest_first(&self) -> Vec<&[Envelope]> {
        self.0.iter().rev().map(|slot| &slot.envelopes[..]).collect()
    }

    pub fn has_sender(&self, sender: &Address) -> bool {
        self.0.iter().any(|slot| slot.next_nonces.contains_key(sender))
    }

    pub fn next_nonce(&self, ledger: &Ledger, sender: &Address) -> Nonce {
        let latest = self.0.iter().find_map(|slot| slot.next_nonces.get(sender));
        latest.copied().unwrap_or_else(|| ledger.account(sender).nonce)
    }
}
