//! Miller loops against fixed points of G2, whose lines are computed once.

use std::sync::OnceLock;

use blst::{blst_fp12, blst_p1_affine, blst_p2_affine};
use blstrs::{G1Affine, G2Affine};
use group::CurveAffine;

use super::{Affine, MINUS_X, final_exponentiation};
use crate::{
    kernel::{Field, Fp, Fp2, Fp12, Kernel, Packed, pack},
    parallel,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Double,
    Add,
}

const STEPS: usize = (MINUS_X.ilog2() + MINUS_X.count_ones() - 1) as usize;

fn steps() -> impl Iterator<Item = Step> {
    (0..MINUS_X.ilog2()).rev().flat_map(|bit| {
        [Step::Double, Step::Add].into_iter().take(1 + (MINUS_X >> bit & 1) as usize)
    })
}

/// The lines of a pack of points. At (x, y) in G1, line (a, b) is 1 + ax·w² + by·w³, so the
/// identity of either group, which has zeros there, pairs to one.
pub(crate) struct Lines<K>(Vec<[Fp2<K>; 2]>);

impl<K: Kernel> Lines<K> {
    pub const BYTES: usize = STEPS * size_of::<[Fp2<K>; 2]>();

    /// Works in affine coordinates, with each step's inversions shared among all the packs.
    pub fn of_all(points: &[Affine<Fp2<K>>]) -> Vec<Self> {
        let mut all: Vec<_> = points.iter().map(|_| Self(Vec::with_capacity(STEPS))).collect();
        let mut multiples = points.to_vec();
        for step in steps() {
            let run = |(t, q): (&Affine<Fp2<K>>, &Affine<Fp2<K>>)| match step {
                Step::Double => t.y.times::<2>(),
                Step::Add => t.x.sub(&q.x),
            };
            let mut slopes: Vec<_> = multiples.iter().zip(points).map(run).collect();
            Fp2::invert_all(&mut slopes);
            let mut constants = Vec::with_capacity(points.len());
            for ((t, q), slope) in multiples.iter_mut().zip(points).zip(&mut slopes) {
                let (rise, other_x) = match step {
                    Step::Double => (t.x.square().times::<3>(), t.x),
                    Step::Add => (t.y.sub(&q.y), q.x),
                };
                *slope = slope.mul(&rise);
                let constant = slope.mul(&t.x).sub(&t.y);
                t.x = slope.square().sub(&t.x.add(&other_x));
                t.y = constant.sub(&slope.mul(&t.x));
                constants.push(constant);
            }
            Fp2::invert_all(&mut constants);
            for ((lines, slope), inverse) in all.iter_mut().zip(&slopes).zip(&constants) {
                lines.0.push([slope.mul(inverse).neg(), *inverse]);
            }
        }
        all
    }
}

/// The product of the pairings of `terms`, before the final exponentiation. The terms share
/// their squarings.
pub(crate) fn miller_loop<K: Kernel>(terms: &[(&Affine<K>, &Lines<K>)]) -> Fp12<K> {
    let mut f = Fp12::blank();
    if terms.is_empty() {
        return f;
    }
    let points: Vec<_> = terms.iter().map(|(p, _)| [p.x.to_factor(), p.y.to_factor()]).collect();
    for (index, step) in steps().enumerate() {
        if step == Step::Double && index > 0 {
            K::square_fp12(&mut f);
        }
        for ([x, y], (_, lines)) in points.iter().zip(terms) {
            let [a, b] = &lines.0[index];
            K::mul_by_line(&mut f, &K::mul_by_factor(a, x), &K::mul_by_factor(b, y));
        }
    }
    // x is negative.
    f.conjugate()
}

/// The same for points of G2 that are used once.
pub(crate) fn miller_loop_unprepared(terms: &[(Affine<Fp>, G2Affine)]) -> Fp12<Fp> {
    // blst's loop over many terms does not allow for the identity.
    let (in_g1, in_g2): (Vec<blst_p1_affine>, Vec<blst_p2_affine>) = terms
        .iter()
        .filter(|(p, q)| p.identity_lanes() == 0 && !bool::from(q.is_identity()))
        .map(|(p, q)| (*G1Affine::from(p).as_ref(), *q.as_ref()))
        .unzip();
    let factors = parallel::map_runs(in_g1.len(), 64, |run| {
        vec![Fp12::from_blst(&blst_fp12::miller_loop_n(&in_g2[run.clone()], &in_g1[run]))]
    });
    factors.iter().fold(Fp12::blank(), |product, factor| product.mul(factor))
}

/// The product of the pairings of `terms`.
pub(crate) fn pairing(terms: &[(Affine<Fp>, G2Affine)]) -> Fp12<Fp> {
    final_exponentiation(&[miller_loop_unprepared(terms)])[0]
}

/// The lines of a list of packs, each computed with its neighbours when it is first needed.
pub(crate) struct LineTable<K> {
    /// `K::LANES` for each pack.
    points: Vec<Affine<Fp2<Fp>>>,
    groups: Vec<OnceLock<Vec<Lines<K>>>>,
}

impl<K: Kernel> LineTable<K> {
    /// Enough to make the shared inversions cheap.
    const PACKS_PER_GROUP: usize = if K::LANES == 1 { 16 } else { 4 };
    const POINTS_PER_GROUP: usize = Self::PACKS_PER_GROUP * K::LANES;

    pub fn new(points: impl Iterator<Item = G2Affine>) -> Self {
        let points: Vec<_> = points.map(|point| Affine::from(&point)).collect();
        let groups = points.chunks(Self::POINTS_PER_GROUP).map(|_| OnceLock::new()).collect();
        Self { points, groups }
    }

    pub fn packs(&self) -> usize {
        self.points.len().div_ceil(K::LANES)
    }

    /// Whether every point of a pack is the identity.
    pub fn is_blank(&self, pack: usize) -> bool {
        let mut lanes = self.points.iter().skip(pack * K::LANES).take(K::LANES);
        lanes.all(|point| point.identity_lanes() != 0)
    }

    pub fn get(&self, index: usize) -> &Lines<K> {
        let group = index / Self::PACKS_PER_GROUP;
        // Nothing in here may use rayon: a thread that waits for it steals work, and that work
        // may ask for this very group.
        let lines = self.groups[group].get_or_init(|| {
            let packs = self.points.chunks(K::LANES).skip(group * Self::PACKS_PER_GROUP);
            Lines::of_all(&packs.take(Self::PACKS_PER_GROUP).map(pack).collect::<Vec<_>>())
        });
        &lines[index % Self::PACKS_PER_GROUP]
    }

    /// The lines of the point that `points` names for each lane.
    pub fn gather(&self, points: impl Iterator<Item = Option<usize>>) -> Lines<K> {
        let mut lines = vec![[Fp2::<K>::blank(); 2]; STEPS];
        for (lane, point) in points.enumerate() {
            let Some(point) = point else { continue };
            let source = self.get(point / K::LANES).0.as_flattened().iter().flat_map(|c| &c.0);
            for (target, source) in
                lines.as_flattened_mut().iter_mut().flat_map(|c| &mut c.0).zip(source)
            {
                target.copy_lane(lane, source, point % K::LANES);
            }
        }
        Lines(lines)
    }

    /// Computes the lines of the first `packs` packs now.
    pub fn warm_up(&self, packs: usize) {
        let groups = packs.min(self.packs()).div_ceil(Self::PACKS_PER_GROUP);
        parallel::map(groups, |group| self.get(group * Self::PACKS_PER_GROUP));
    }
}
