//! Giving each ciphertext one of its indices, and a sub-batch in which no other has that index.

use std::{
    collections::{BTreeMap, VecDeque},
    iter::successors,
};

use super::plan::Plan;
use crate::{Batch, BatchRules, Ciphertext, common::Verified};

/// Cuckoo hashing with bins of a fixed capacity. Each insertion searches for an augmenting path,
/// so it fails only if the ciphertexts have no placement at all, and every node finds the same.
pub(super) struct Cuckoo {
    capacity: usize,
    /// The indices of each ciphertext.
    indices: Vec<Vec<usize>>,
    bins: Vec<Bin>,
}

#[derive(Clone, Default)]
struct Bin {
    slots: Vec<usize>,
    /// It is full, and so is every bin that its ciphertexts could move to. That never changes,
    /// so a flood at one index costs a search once.
    is_closed: bool,
}

impl Cuckoo {
    pub fn new(domain: usize, capacity: usize) -> Self {
        Self { capacity, indices: Vec::new(), bins: vec![Bin::default(); domain] }
    }

    pub fn insert(&mut self, indices: &[usize]) -> bool {
        let mut order = indices.to_vec();
        order.sort_by_key(|&index| self.bins[index].slots.len());
        let newcomer = self.indices.len();
        let Some(moves) = self.search(newcomer, &order) else { return false };
        self.indices.push(indices.to_vec());
        for Move { slot, from, to } in moves {
            if let Some(from) = from {
                self.bins[from].slots.retain(|&other| other != slot);
            }
            self.bins[to].slots.push(slot);
        }
        true
    }

    /// The shortest chain of moves that ends in a bin with room.
    fn search(&mut self, slot: usize, indices: &[usize]) -> Option<Vec<Move>> {
        let mut queue: VecDeque<_> =
            indices.iter().map(|&to| Move { slot, from: None, to }).collect();
        let mut reached = BTreeMap::new();
        while let Some(step) = queue.pop_front() {
            let bin = &self.bins[step.to];
            if bin.is_closed || reached.contains_key(&step.to) {
                continue;
            }
            reached.insert(step.to, step);
            if bin.slots.len() < self.capacity {
                return Some(successors(Some(step), |step| Some(reached[&step.from?])).collect());
            }
            for &slot in &bin.slots {
                let moves =
                    self.indices[slot].iter().map(|&to| Move { slot, from: Some(step.to), to });
                queue.extend(moves);
            }
        }
        reached.keys().for_each(|&bin| self.bins[bin].is_closed = true);
        None
    }

    /// Each ciphertext with its index, in order of index.
    pub fn members(&self) -> impl Iterator<Item = Member> {
        self.bins.iter().enumerate().flat_map(move |(index, bin)| {
            bin.slots.iter().map(move |&slot| {
                let choice = self.indices[slot].iter().position(|&named| named == index);
                Member {
                    slot,
                    index,
                    choice: choice.expect("a ciphertext is at an index it names"),
                }
            })
        })
    }
}

#[derive(Clone, Copy)]
struct Move {
    slot: usize,
    from: Option<usize>,
    to: usize,
}

impl BatchRules for Cuckoo {
    fn try_add(&mut self, ciphertext: &Ciphertext) -> bool {
        self.insert(&ciphertext.get::<Verified>().header.indices)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    /// The ciphertext's place in the batch.
    pub slot: usize,
    /// Which of its indices it is placed at.
    pub choice: usize,
    pub index: usize,
}

/// The sub-batches, each in order of index. The ciphertexts are dealt out in turn, those of one
/// index together, so that they land apart and the sizes are even.
pub(super) fn place(plan: Plan, domain: usize, batch: &Batch) -> Vec<Vec<Member>> {
    let mut cuckoo = Cuckoo::new(domain, plan.capacity());
    let fits = batch.ciphertexts.iter().all(|ciphertext| cuckoo.try_add(ciphertext));
    assert!(fits, "a batch keeps the scheme's rules");
    let fullest = cuckoo.bins.iter().map(|bin| bin.slots.len()).max().unwrap_or_default();
    let count = plan.sub_batches(batch.ciphertexts.len()).max(fullest);
    let mut sub_batches = vec![Vec::new(); count];
    for (turn, member) in cuckoo.members().enumerate() {
        sub_batches[turn % count].push(member);
    }
    sub_batches
}
