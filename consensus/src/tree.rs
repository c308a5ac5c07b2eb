//! The blocks above the latest committed one.

use std::{collections::BTreeMap, sync::Arc};

use crate::{Block, BlockRef};

/// A node that is far behind collects no more than this; range sync closes the gap.
const MAX_ORPHANS: usize = 32;

pub(crate) struct Tree {
    /// The latest committed block.
    root: Arc<Block>,
    /// Descendants of the root. A parent's round is lower than its child's, so it sorts first.
    connected: BTreeMap<BlockRef, Arc<Block>>,
    /// Certified blocks with an ancestor missing.
    orphans: BTreeMap<BlockRef, Arc<Block>>,
}

impl Tree {
    pub fn new(root: Arc<Block>) -> Self {
        Self { root, connected: BTreeMap::new(), orphans: BTreeMap::new() }
    }

    pub fn root(&self) -> &Arc<Block> {
        &self.root
    }

    /// The root or one of its descendants.
    pub fn get(&self, block: &BlockRef) -> Option<&Arc<Block>> {
        if *block == self.root.reference() { Some(&self.root) } else { self.connected.get(block) }
    }

    /// The root's descendants, parents first.
    pub fn connected(&self) -> impl Iterator<Item = &Arc<Block>> {
        self.connected.values()
    }

    /// The blocks to fetch in order to connect the orphans and `goals`.
    pub fn missing(&self, goals: impl Iterator<Item = BlockRef>) -> Vec<BlockRef> {
        let goals = goals.filter(|_| self.orphans.len() < MAX_ORPHANS);
        let parents = self.orphans.values().map(|orphan| orphan.header().parent);
        let mut missing: Vec<_> = parents.chain(goals).filter(|block| self.lacks(block)).collect();
        missing.sort_unstable();
        missing.dedup();
        missing
    }

    /// Adds a block, and returns those that it connects to the root, parents first.
    pub fn insert(&mut self, block: Arc<Block>) -> Vec<Arc<Block>> {
        if !self.lacks(&block.reference()) {
            return Vec::new();
        }
        self.orphans.insert(block.reference(), block);
        let mut joined = Vec::new();
        for (reference, orphan) in std::mem::take(&mut self.orphans) {
            if self.get(&orphan.header().parent).is_some() {
                self.connected.insert(reference, orphan.clone());
                joined.push(orphan);
            } else if self.orphans.len() < MAX_ORPHANS {
                // The lowest are kept, so that fetching backwards always makes progress.
                self.orphans.insert(reference, orphan);
            }
        }
        joined
    }

    /// The blocks from `tip` down to the root's child, if `tip` is connected.
    pub fn branch(&self, tip: &BlockRef) -> Vec<Arc<Block>> {
        let parent = |block: &&Arc<Block>| self.connected.get(&block.header().parent);
        std::iter::successors(self.connected.get(tip), parent).cloned().collect()
    }

    /// Moves the root to its child `block`, and returns the blocks that do not descend from it.
    pub fn advance(&mut self, block: Arc<Block>) -> Vec<BlockRef> {
        self.connected.remove(&block.reference());
        self.orphans.retain(|_, orphan| orphan.header().parent.round > block.round());
        self.root = block;
        let mut abandoned = Vec::new();
        for (reference, block) in std::mem::take(&mut self.connected) {
            if self.get(&block.header().parent).is_some() {
                self.connected.insert(reference, block);
            } else {
                abandoned.push(reference);
            }
        }
        abandoned
    }

    fn lacks(&self, block: &BlockRef) -> bool {
        block.round > self.root.round()
            && !self.connected.contains_key(block)
            && !self.orphans.contains_key(block)
    }
}
