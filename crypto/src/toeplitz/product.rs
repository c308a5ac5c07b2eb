//! The product for one shape: evaluate in G1, pair at the leaves, and gather in Fp12.

use std::collections::BTreeSet;

use blstrs::G2Affine;
use group::CurveAffine;

use super::{fourier::Fourier, level::Level, shape::Shape, toom::Toom};
use crate::{
    Cancel,
    curve::{Affine, Group, LineTable, Lines, Point, miller_loop},
    kernel::{Fp, Fp12, Kernel, Packed, gather, pack_all},
    parallel,
};

/// A shape with the lines of its table.
pub(super) struct Product<K> {
    shape: Shape,
    /// With entry s of leaf t at position s·stride + t, the position of each pack of `lines`.
    starts: Vec<usize>,
    lines: LineTable<K>,
}

impl<K: Kernel> Product<K> {
    pub fn new(shape: &Shape, points: &[G2Affine]) -> Self {
        let (stride, leaves, entries) =
            (shape.stride(K::LANES), shape.leaves(), 2 * shape.leaf() - 1);
        let starts = Self::starts(shape);
        let lanes = starts.iter().flat_map(|&start| start..start + K::LANES).map(|position| {
            let (entry, leaf) = (position / stride, position % stride);
            let exists = entry < entries && leaf < leaves;
            if exists { points[leaf * entries + entry] } else { G2Affine::identity() }
        });
        Self { lines: LineTable::new(lanes), starts, shape: shape.clone() }
    }

    /// The memory that the lines of `shape` take.
    pub fn bytes(shape: &Shape) -> usize {
        Self::starts(shape).len() * Lines::<K>::BYTES
    }

    fn starts(shape: &Shape) -> Vec<usize> {
        let stride = shape.stride(K::LANES);
        let rows = (0..stride * shape.leaf()).step_by(K::LANES);
        let starts =
            rows.flat_map(|row| (0..shape.leaf()).map(move |column| row + column * stride));
        starts.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn warm_up(&self) {
        self.lines.warm_up(self.lines.packs());
    }

    /// Every row of the shape, unreduced.
    pub fn multiply(&self, column: &[Affine<Fp>], cancel: &Cancel) -> Option<Vec<Fp12<K>>> {
        let mut reversed = vec![Point::blank(); self.shape.size() - column.len()];
        reversed.extend(column.iter().rev().map(|point| point.to_point()));
        let mut points: Vec<Point<K>> = pack_all(&reversed);

        let mut stages = Vec::new();
        let (mut blocks, mut block) = (1, self.shape.size());
        for level in self.shape.levels() {
            block /= level.ways();
            stages.push(match level {
                Level::Toom { ways } => {
                    let toom = Toom::get(ways.into());
                    Stage::Toom(Instances { toom, instances: blocks * block, stride: block })
                }
                Level::Fourier { log_order } => Stage::Fourier(Fourier::new(log_order)),
            });
            blocks *= level.points();
        }

        for stage in &stages {
            points = match stage {
                Stage::Toom(toom) => toom.evaluate(&points, cancel),
                Stage::Fourier(fourier) => fourier.evaluate(&points, cancel),
            }?;
        }
        let points =
            parallel::map_runs(points.len(), 512, |run| Point::to_affine_all(&points[run]));
        let mut rows = self.multiply_leaves(&points, cancel)?;
        for stage in stages.iter().rev() {
            rows = match stage {
                Stage::Toom(toom) => toom.evaluate_transposed(&rows, cancel),
                Stage::Fourier(fourier) => fourier.evaluate_transposed(&rows, cancel),
            }?;
        }
        Some(rows)
    }

    fn multiply_leaves(&self, points: &[Affine<K>], cancel: &Cancel) -> Option<Vec<Fp12<K>>> {
        let (stride, leaves, size) =
            (self.shape.stride(K::LANES), self.shape.leaves(), self.shape.leaf());
        let rows = cancellable((stride * size).div_ceil(K::LANES), cancel, |pack| {
            let first = pack * K::LANES;
            let term = |column: usize| {
                let lines = self.starts.partition_point(|&start| start < first + column * stride);
                let point = gather(points, |lane| {
                    let leaf = (first + lane) % stride;
                    (leaf < leaves).then_some(leaf * size + column)
                });
                let is_one = self.lines.is_blank(lines) || point.identity_lanes() == K::ALL_LANES;
                (!is_one).then(|| (point, self.lines.get(lines)))
            };
            miller_loop(&(0..size).filter_map(term).collect::<Vec<_>>())
        })?;
        Some(rearrange(&rows, leaves * size, |index| index % size * stride + index / size))
    }
}

enum Stage {
    Toom(Instances),
    Fourier(Fourier),
}

/// Many instances of one Toom-Cook level, one in each lane. The list that it works on is made of
/// blocks, in which the values of an instance lie `stride` apart.
struct Instances {
    toom: &'static Toom,
    instances: usize,
    stride: usize,
}

impl Instances {
    fn evaluate<K: Kernel>(
        &self,
        coefficients: &[Point<K>],
        cancel: &Cancel,
    ) -> Option<Vec<Point<K>>> {
        let circuits = &self.toom.circuits;
        let values = cancellable(self.tasks::<K>(), cancel, |task| {
            let (pack, circuit) = (task / circuits.len(), &circuits[task % circuits.len()]);
            circuit.run(|index| self.read(coefficients, self.toom.ways, pack, index))
        })?;
        Some(self.write(&values.concat(), self.toom.points()))
    }

    fn evaluate_transposed<K: Kernel>(
        &self,
        values: &[Fp12<K>],
        cancel: &Cancel,
    ) -> Option<Vec<Fp12<K>>> {
        let (circuits, ways) = (&self.toom.circuits, self.toom.ways);
        let terms = cancellable(self.tasks::<K>(), cancel, |task| {
            let (pack, circuit) = (task / circuits.len(), task % circuits.len());
            let first: usize = circuits[..circuit].iter().map(|circuit| circuit.outputs()).sum();
            circuits[circuit]
                .run_transposed(|index| self.read(values, self.toom.points(), pack, first + index))
        })?;
        let sums = cancellable(self.instances.div_ceil(K::LANES) * ways, cancel, |task| {
            let of_pack = terms[task / ways * circuits.len()..][..circuits.len()].iter().flatten();
            let mut terms =
                of_pack.filter(|(index, _)| *index == task % ways).map(|(_, term)| term);
            let first = **terms.next().expect("the first coset reads every coefficient");
            terms.fold(first, |sum, term| sum.plus(term))
        })?;
        Some(self.write(&sums, ways))
    }

    fn tasks<K: Kernel>(&self) -> usize {
        self.instances.div_ceil(K::LANES) * self.toom.circuits.len()
    }

    /// Value `index` of each instance in a pack, where every instance has `width` values.
    fn read<T: Packed>(&self, list: &[T], width: usize, pack: usize, index: usize) -> T {
        gather(list, |lane| {
            let instance = pack * T::Kernel::LANES + lane;
            let (block, offset) = (instance / self.stride, instance % self.stride);
            (instance < self.instances).then_some((block * width + index) * self.stride + offset)
        })
    }

    /// The list from which `read` would give `packs`, in order.
    fn write<T: Packed>(&self, packs: &[T], width: usize) -> Vec<T> {
        let lanes = T::Kernel::LANES;
        rearrange(packs, self.instances * width, |position| {
            let (row, offset) = (position / self.stride, position % self.stride);
            let instance = row / width * self.stride + offset;
            (instance / lanes * width + row % width) * lanes + instance % lanes
        })
    }
}

/// A list of `length` elements, of which element i is element `source(i)` of `packs`.
pub(super) fn rearrange<T: Packed>(
    packs: &[T],
    length: usize,
    source: impl Fn(usize) -> usize + Sync,
) -> Vec<T> {
    let lanes = T::Kernel::LANES;
    let pack = |pack: usize| {
        gather(packs, |lane| Some(pack * lanes + lane).filter(|&i| i < length).map(&source))
    };
    // Copying is quick, so only a long list is worth waking other threads for.
    match length.div_ceil(lanes) {
        count if lanes == 1 || count < 32 => (0..count).map(pack).collect(),
        count => parallel::map(count, pack),
    }
}

/// Like [`parallel::map`], but gives up between tasks once `cancel` is raised.
pub(super) fn cancellable<T: Send>(
    count: usize,
    cancel: &Cancel,
    task: impl Fn(usize) -> T + Sync,
) -> Option<Vec<T>> {
    parallel::map(count, |index| (!cancel.is_raised()).then(|| task(index))).into_iter().collect()
}
