//! A Merkle tree over account indexes, held in memory. An update costs one hash a level.

use sotto_types::Digest;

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
            for &index in &changed {
                let child = |side| self.levels[level].get(2 * index + side).copied();
                let pair = [0, 1].map(|side| child(side).unwrap_or_default().0);
                let node = Digest::of_bytes("sotto state node", pair.as_flattened());
                put(&mut self.levels[level + 1], index, node);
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
