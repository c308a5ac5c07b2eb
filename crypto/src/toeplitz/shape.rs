//! How a product is split, what that costs, and which splits a dealer prepares.

use serde::{Deserialize, Serialize};

use super::{
    circuit::Gate,
    toom::{MAX_WAYS, Toom},
};
use crate::kernel::MAX_LANES;

/// Costs in multiplications in Fp, each standing for a whole pack.
mod cost {
    pub const MILLER_SQUARINGS: usize = 62 * 38;
    pub const MILLER_LINES: usize = 68 * 33;
    // A gate runs once in G1 and once, transposed, in Fp12.
    pub const SUM: usize = 14 + 54;
    pub const DOUBLING: usize = 9 + 38;
    pub const EVEN_ROTATION: usize = 1 + 10;
    pub const ODD_ROTATION: usize = 640 + 18;
}

const MAX_LEVELS: usize = 2;
/// The largest leaf, and so the largest product that is done directly.
const MAX_LEAF: usize = 16;

/// Levels of Toom-Cook, outermost first, over leaves that are multiplied directly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape {
    ways: Vec<u8>,
    leaf: u8,
}

impl Shape {
    pub(super) fn new(ways: &[usize], leaf: usize) -> Self {
        Self { ways: ways.iter().map(|&ways| ways as u8).collect(), leaf: leaf as u8 }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.ways.len() <= MAX_LEVELS
            && self.ways.iter().all(|&ways| (2..=MAX_WAYS).contains(&ways.into()))
            && (1..=MAX_LEAF).contains(&self.leaf())
    }

    pub(super) fn levels(&self) -> impl DoubleEndedIterator<Item = &'static Toom> {
        self.ways.iter().map(|&ways| Toom::get(ways.into()))
    }

    pub(super) fn leaf(&self) -> usize {
        self.leaf.into()
    }

    pub(super) fn leaves(&self) -> usize {
        self.levels().map(Toom::points).product()
    }

    /// The rows of the matrix, and its columns.
    pub(super) fn size(&self) -> usize {
        self.levels().map(|toom| toom.ways).product::<usize>() * self.leaf()
    }

    /// The points of G2 that stand for the matrix: 2·leaf − 1 for each leaf.
    pub(super) fn points(&self) -> usize {
        self.leaves() * (2 * self.leaf() - 1)
    }

    /// The distance between a leaf's rows in the list of all leaves' rows. Rounded up to whole
    /// packs, it lets the rows share their lines; that is not worth a pack more of few leaves.
    pub(super) fn stride(&self, lanes: usize) -> usize {
        let leaves = self.leaves();
        let rounded = leaves.next_multiple_of(lanes);
        if leaves < 8 * lanes && (rounded - leaves) * self.leaf() >= lanes {
            leaves
        } else {
            rounded
        }
    }

    pub(super) fn cost(&self, lanes: usize) -> usize {
        let packs = (self.stride(lanes) * self.leaf()).div_ceil(lanes);
        // With no level, one column is empty, and alone in a pack so is the main diagonal.
        let skipped = if self.ways.is_empty() { 1 + usize::from(lanes == 1) } else { 0 };
        let columns = self.leaf().saturating_sub(skipped);
        let mut total = packs * (cost::MILLER_SQUARINGS + columns * cost::MILLER_LINES);
        let mut elements = self.size();
        for toom in self.levels() {
            let instances = elements / toom.ways;
            total += instances.div_ceil(lanes) * level_cost(toom);
            elements = instances * toom.points();
        }
        total
    }

    /// Shapes for every size up to `largest`, close enough that padding wastes little.
    pub(super) fn ladder(largest: usize) -> Vec<Self> {
        /// Up to here tables are small, and each kernel gets the shape that suits it.
        const SMALL: usize = 72;

        let mut ladder = Vec::new();
        let mut size = largest;
        while size > 1 {
            let costs: Vec<_> = Self::candidates(size)
                .map(|shape| ([shape.cost(1), shape.cost(MAX_LANES) * MAX_LANES], shape))
                .collect();
            // Eight lanes count for more, because they suffer more from a poor fit.
            let blends: &[[usize; 2]] = if size <= SMALL { &[[1, 0], [0, 1]] } else { &[[1, 3]] };
            for [one, eight] in blends {
                let best = costs.iter().min_by_key(|(cost, _)| one * cost[0] + eight * cost[1]);
                let (_, best) = best.expect("two levels reach every size that a batch can have");
                if !ladder.contains(best) {
                    ladder.push(best.clone());
                }
            }
            size -= if size <= SMALL { size.div_ceil(9) } else { size / 5 };
        }
        ladder
    }

    fn candidates(size: usize) -> impl Iterator<Item = Self> {
        let split = move |leaf: usize, outer: usize| {
            let ways = [outer, size.div_ceil(leaf * outer)];
            let ways: Vec<usize> = ways.into_iter().filter(|&ways| ways > 1).collect();
            ways.iter().all(|&ways| ways <= MAX_WAYS).then(|| Self::new(&ways, leaf))
        };
        (1..=MAX_LEAF)
            .flat_map(move |leaf| (1..=MAX_WAYS).filter_map(move |outer| split(leaf, outer)))
    }
}

fn level_cost(toom: &Toom) -> usize {
    let gates = toom.circuits.iter().flat_map(|circuit| circuit.gates());
    gates
        .map(|gate| match *gate {
            Gate::Input(_) => 0,
            Gate::Sum(..) | Gate::Difference(..) => cost::SUM,
            Gate::Shift(_, bits) => bits * cost::DOUBLING,
            Gate::Rotate(_, power) if power % 2 == 0 => cost::EVEN_ROTATION,
            Gate::Rotate(..) => cost::ODD_ROTATION,
        })
        .sum()
}
