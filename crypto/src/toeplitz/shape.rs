//! How a product is split, what that costs, and which splits a dealer prepares.

use serde::{Deserialize, Serialize};

use super::{
    Method,
    circuit::Gate,
    level::Level,
    toom::{MAX_WAYS, Toom},
};
use crate::{MAX_BATCH, kernel::MAX_LANES};

/// Costs in multiplications in Fp, each standing for a whole pack.
mod cost {
    pub const MILLER_SQUARINGS: usize = 62 * 38;
    pub const MILLER_LINES: usize = 35 * 48;
    // A gate runs once in G1 and once, transposed, in Fp12.
    pub const SUM: usize = 18 + 54;
    pub const DOUBLING: usize = 11 + 38;
    pub const EVEN_ROTATION: usize = 2 + 16;
    pub const ODD_ROTATION: usize = 780 + 30;
    pub const BUTTERFLY: usize = 2300 + 7000;
}

const MAX_LEVELS: usize = 2;
/// The largest leaf, and so the largest product that is done directly.
const MAX_LEAF: usize = 16;

/// Levels of Toom-Cook, outermost first, over leaves that are multiplied directly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape {
    levels: Vec<Level>,
    leaf: u8,
}

impl Shape {
    pub(super) fn toom(ways: &[usize], leaf: usize) -> Self {
        let levels = ways.iter().map(|&ways| Level::Toom { ways: ways as u8 });
        Self { levels: levels.collect(), leaf: leaf as u8 }
    }

    pub(super) fn fourier(log_order: u8) -> Self {
        Self { levels: vec![Level::Fourier { log_order }], leaf: 1 }
    }

    pub(super) fn is_valid(&self) -> bool {
        let is_valid = |level| match level {
            Level::Toom { ways } => (2..=MAX_WAYS).contains(&ways.into()),
            Level::Fourier { log_order } => {
                (1..=MAX_BATCH.ilog2() + 1).contains(&log_order.into())
                    && *self == Self::fourier(log_order)
            }
        };
        self.levels.len() <= MAX_LEVELS
            && self.levels().all(is_valid)
            && (1..=MAX_LEAF).contains(&self.leaf())
    }

    pub(super) fn levels(&self) -> impl Iterator<Item = Level> {
        self.levels.iter().copied()
    }

    pub(super) fn leaf(&self) -> usize {
        self.leaf.into()
    }

    pub(super) fn leaves(&self) -> usize {
        self.levels().map(Level::points).product()
    }

    /// The rows of the matrix, and its columns.
    pub(super) fn size(&self) -> usize {
        self.levels().map(Level::ways).product::<usize>() * self.leaf()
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
        let skipped = if self.levels.is_empty() { 1 + usize::from(lanes == 1) } else { 0 };
        let columns = self.leaf().saturating_sub(skipped);
        let mut total = packs * (cost::MILLER_SQUARINGS + columns * cost::MILLER_LINES);
        let mut elements = self.size();
        for level in self.levels() {
            let instances = elements / level.ways();
            total += match level {
                Level::Toom { ways } => {
                    instances.div_ceil(lanes) * toom_cost(Toom::get(ways.into()))
                }
                Level::Fourier { log_order } => {
                    level.ways().div_ceil(lanes) * usize::from(log_order) * cost::BUTTERFLY
                }
            };
            elements = instances * level.points();
        }
        total
    }

    /// Shapes for every size from two up to `largest`.
    pub(super) fn ladder(largest: usize, method: Method) -> Vec<Self> {
        match method {
            Method::Toom => Self::toom_ladder(largest),
            Method::Fourier => {
                let log_order = (2 * (largest - 1)).next_power_of_two().ilog2() as u8;
                (1..=log_order).map(Self::fourier).collect()
            }
        }
    }

    /// The steps are close enough that padding wastes little.
    fn toom_ladder(largest: usize) -> Vec<Self> {
        /// Up to here tables are small, and each kernel gets the shape that suits it.
        const SMALL: usize = 72;

        let mut ladder = Vec::new();
        let mut size = largest;
        while size > 1 {
            let costs: Vec<_> = Self::candidates(size)
                .map(|shape| ([1, 4, MAX_LANES].map(|lanes| shape.cost(lanes) * lanes), shape))
                .collect();
            // More lanes count for more, because they suffer more from a poor fit.
            let blends: &[[usize; 3]] =
                if size <= SMALL { &[[1, 0, 0], [0, 1, 0], [0, 0, 1]] } else { &[[1, 3, 3]] };
            for [one, four, eight] in blends {
                let blend = |cost: &[usize; 3]| one * cost[0] + four * cost[1] + eight * cost[2];
                let best = costs.iter().min_by_key(|(cost, _)| blend(cost));
                let (_, best) = best.expect("two levels reach every size that a batch can have");
                if !ladder.contains(best) {
                    ladder.push(best.clone());
                }
            }
            // Small tables are cheap, and the largest shapes have the least to spare for padding.
            size -= match size {
                ..150 => size.div_ceil(9),
                150..600 => size / 5,
                _ => size / 7,
            };
        }
        ladder
    }

    fn candidates(size: usize) -> impl Iterator<Item = Self> {
        let split = move |leaf: usize, outer: usize| {
            let ways = [outer, size.div_ceil(leaf * outer)];
            let ways: Vec<usize> = ways.into_iter().filter(|&ways| ways > 1).collect();
            ways.iter().all(|&ways| ways <= MAX_WAYS).then(|| Self::toom(&ways, leaf))
        };
        (1..=MAX_LEAF)
            .flat_map(move |leaf| (1..=MAX_WAYS).filter_map(move |outer| split(leaf, outer)))
    }
}

/// The cost, in one lane, of pairing each of `entries` with the others' rows and one more row.
pub(super) fn sparse_cost(entries: usize) -> usize {
    (entries + 1) * cost::MILLER_SQUARINGS + entries * entries * cost::MILLER_LINES
}

fn toom_cost(toom: &Toom) -> usize {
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
