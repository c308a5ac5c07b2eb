//! Products of pairings in which each lane pairs with points of G2 of its own.

use std::ops::Range;

use blstrs::G2Affine;

use super::{
    Affine, LineTable, Lines, PACKS_PER_RUN, final_exponentiation, miller_loop,
    miller_loop_unprepared,
};
use crate::{
    Cancel,
    kernel::{Fp, Fp2, Fp12, Kernel, Packed, pack, unpack_all},
    parallel,
};

/// The lines of this many points take 53 MB, or 71 MB in eight lanes.
const MAX_PREPARED: usize = 4096;
/// The lines of so many packs stay in the cache while they share their squarings.
const PACKS_PER_LOOP: usize = 16;

/// A product of pairings: points of G1, each with the number of its partner.
pub(crate) type Terms = Vec<(Affine<Fp>, usize)>;

/// Points of G2, to pair with by number.
pub(crate) enum Partners<K> {
    Prepared(LineTable<K>),
    /// Their lines are computed for each use.
    Plain(Vec<G2Affine>),
}

impl<K: Kernel> Partners<K> {
    /// Keeps the lines, unless they would take too much memory.
    pub fn new(points: Vec<G2Affine>) -> Self {
        match points.len() {
            ..=MAX_PREPARED => Self::Prepared(LineTable::new(points.into_iter())),
            _ => Self::Plain(points),
        }
    }

    pub fn warm_up(&self) {
        if let Self::Prepared(table) = self {
            table.warm_up(table.packs());
        }
    }

    /// The products of up to `K::LANES` rows, before the final exponentiation.
    fn miller_loop(&self, rows: &[Terms]) -> Fp12<K> {
        match (self, rows) {
            (Self::Prepared(table), [row]) if K::LANES == 1 => {
                let points: Vec<Affine<K>> = row.iter().map(|(point, _)| pack(&[*point])).collect();
                let lines = row.iter().map(|&(_, partner)| table.get(partner));
                miller_loop(&points.into_iter().zip(lines).collect::<Vec<_>>())
            }
            (Self::Plain(points), [row]) => {
                let terms = row.iter().map(|&(point, partner)| (point, points[partner]));
                pack(&[miller_loop_unprepared(&terms.collect::<Vec<_>>())])
            }
            _ => {
                let width = rows.iter().map(Vec::len).max().unwrap_or_default();
                let runs = (0..width).step_by(PACKS_PER_LOOP);
                let runs = runs.map(|at| self.columns(rows, at..width.min(at + PACKS_PER_LOOP)));
                runs.reduce(|product, run| product.mul(&run)).unwrap_or_else(Fp12::blank)
            }
        }
    }

    fn columns(&self, rows: &[Terms], columns: Range<usize>) -> Fp12<K> {
        let column = |column: usize| rows.iter().map(move |row| row.get(column));
        let points = columns.clone().map(|at| {
            pack(&column(at).map(|term| term.map_or(Affine::blank(), |t| t.0)).collect::<Vec<_>>())
        });
        let points: Vec<Affine<K>> = points.collect();
        let partners = columns.map(|at| column(at).map(|term| term.map(|t| t.1)));
        let lines: Vec<Lines<K>> = match self {
            Self::Prepared(table) => partners.map(|lanes| table.gather(lanes)).collect(),
            Self::Plain(all) => {
                let point = |partner: Option<usize>| -> Affine<Fp2<Fp>> {
                    partner.map_or(Affine::blank(), |partner| Affine::from(&all[partner]))
                };
                let packs = partners.map(|lanes| pack(&lanes.map(point).collect::<Vec<_>>()));
                Lines::of_all(&packs.collect::<Vec<_>>())
            }
        };
        miller_loop(&points.into_iter().zip(&lines).collect::<Vec<_>>())
    }

    /// The products of `count` rows before the final exponentiation, unless cancelled.
    pub fn unreduced(
        &self,
        count: usize,
        row: &(dyn Fn(usize) -> Terms + Sync),
        cancel: &Cancel,
    ) -> Option<Vec<Fp12<Fp>>> {
        let packs = parallel::map(count.div_ceil(K::LANES), |pack| {
            (!cancel.is_raised()).then(|| self.pack_of(pack, count, row))
        });
        let mut products = unpack_all(&packs.into_iter().collect::<Option<Vec<_>>>()?);
        products.truncate(count);
        Some(products)
    }

    /// The products of `count` rows in the target group, each divided by its entry of
    /// `divisors`, if there is one, before reduction.
    pub fn reduced(
        &self,
        count: usize,
        row: &(dyn Fn(usize) -> Terms + Sync),
        divisors: &[Fp12<Fp>],
    ) -> Vec<Fp12<Fp>> {
        let unreduced = |index: usize| {
            let product = self.pack_of(index, count, row);
            match divisors.chunks(K::LANES).nth(index) {
                Some(divisors) => product.mul(&pack::<Fp12<K>, _>(divisors).conjugate()),
                None => product,
            }
        };
        let mut products = parallel::map_runs(count.div_ceil(K::LANES), PACKS_PER_RUN, |run| {
            unpack_all(&final_exponentiation(&run.map(unreduced).collect::<Vec<_>>()))
        });
        products.truncate(count);
        products
    }

    fn pack_of(&self, pack: usize, count: usize, row: &dyn Fn(usize) -> Terms) -> Fp12<K> {
        let rows = pack * K::LANES..count.min((pack + 1) * K::LANES);
        self.miller_loop(&rows.map(row).collect::<Vec<_>>())
    }
}
