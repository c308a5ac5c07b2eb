//! A Merkle tree over account indexes, held in memory. An update costs one hash a level.

use sotto_types::Digest;

/// Pairs of nodes: few enough to stay in the nearest cache.
const READ_AHEAD: usize = 128;

#[derive(Debug, Clone)]
pub(crate) struct Tree {
    /// The leaves first; each later level has half as many nodes, rounded up; the last has one.
    levels: Vec<Vec<Digest>>,
}

impl Tree {
    pub fn new() -> Self {
        Self { levels: vec![Vec::new()] }
    }

    /// Sets leaves, given in rising order of index. New ones must follow on without a gap.
    pub fn update(&mut self, leaves: impl IntoIterator<Item = (usize, Digest)>) {
        let mut changed = Vec::new();
        for (index, leaf) in leaves {
            put(&mut self.levels[0], index, leaf);
            changed.push(index);
        }
        let mut level = 0;
        while self.levels[level].len() > 1 {
            if self.levels.len() == level + 1 {
                self.levels.push(Vec::new());
            }
            changed.iter_mut().for_each(|index| *index /= 2);
            changed.dedup();
            let (lower, upper) = self.levels.split_at_mut(level + 1);
            let (children, parents) = (&lower[level], &mut upper[0]);
            // In a large tree each read misses the cache. Without hashes between them, they overlap.
            let child = |index: usize| children.get(index).copied().unwrap_or_default().0;
            for indexes in changed.chunks(READ_AHEAD) {
                let pairs: Vec<_> =
                    indexes.iter().map(|i| [child(2 * i), child(2 * i + 1)]).collect();
                for (&index, pair) in indexes.iter().zip(&pairs) {
                    put(parents, index, Digest::of_bytes("sotto state node", pair.as_flattened()));
                }
            }
            level += 1;
        }
    }

    pub fn root(&self) -> Digest {
        self.levels.last().and_then(|top| top.first()).copied().unwrap_or_default()
    }
}

fn put(level: &mut Vec<Digest>, index: usize, node: Digest) {
    if index == level.len() { level.push(node) } else { level[index] = node }
}
