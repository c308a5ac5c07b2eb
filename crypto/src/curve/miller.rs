//! Miller loops against fixed points of G2, whose lines are computed once.

use std::{array, iter, sync::OnceLock};

use blst::{blst_fp12, blst_p1_affine, blst_p2_affine};
use blstrs::{G1Affine, G2Affine};
use group::CurveAffine;

use super::{Affine, MINUS_X, final_exponentiation};
use crate::{
    kernel::{Field, Fp, Fp2, Fp12, Kernel, Packed, pack, splat, unpack_all},
    parallel,
};

/// Up to two steps of Miller's loop, whose lines are merged into one function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Double,
    DoubleAndAdd,
    DoubleTwice,
}

const STEPS: usize = 35;

fn steps() -> impl Iterator<Item = Step> {
    let mut bits = (0..MINUS_X.ilog2()).rev().map(|bit| MINUS_X >> bit & 1).peekable();
    iter::from_fn(move || {
        Some(match bits.next()? {
            1 => Step::DoubleAndAdd,
            _ => bits.next_if_eq(&0).map_or(Step::Double, |_| Step::DoubleTwice),
        })
    })
}

/// The lines of a pack of points. At (x, y) in G1, a step's (a, b, c, d) stands for
/// 1 + 2(ax·w² + by·w³ + cx²·w⁴ + dxy·w⁵). So the identity of either group, which has zeros there,
/// pairs to one.
pub(crate) struct Lines<K>(Vec<[Fp2<K>; 4]>);

impl<K: Kernel> Lines<K> {
    pub const BYTES: usize = STEPS * size_of::<[Fp2<K>; 4]>();

    /// Works in affine coordinates, with each step's inversions shared among all the packs.
    pub fn of_all(points: &[Affine<Fp2<K>>]) -> Vec<Self> {
        let mut all: Vec<_> = points.iter().map(|_| Self(Vec::with_capacity(STEPS))).collect();
        let mut multiples = points.to_vec();
        for step in steps() {
            let first = Affine::add_all(&mut multiples, None);
            let middles = multiples.clone();
            let second = match step {
                Step::Double => first.clone(),
                Step::DoubleAndAdd => Affine::add_all(&mut multiples, Some(points)),
                Step::DoubleTwice => Affine::add_all(&mut multiples, None),
            };
            let functions = middles.iter().zip(first.iter().zip(&second));
            let (mut constants, rest): (Vec<_>, Vec<_>) =
                functions.map(|(middle, slopes)| merged(step, middle, slopes)).unzip();
            constants.iter_mut().for_each(|constant| *constant = constant.times::<2>());
            Fp2::invert_all(&mut constants);
            for ((lines, rest), inverse) in all.iter_mut().zip(&rest).zip(&constants) {
                lines.0.push(rest.each_ref().map(|coefficient| coefficient.mul(inverse)));
            }
        }
        all
    }
}

/// A step's constant term, and its coefficients of x, y, x² and xy. Its first line has slope `l`
/// and ends at −`middle`, and its second has slope `m`. Their product is divided by the vertical
/// at `middle`, which the final exponentiation would remove anyway.
fn merged<F: Field>(step: Step, middle: &Affine<F>, (l, m): (&F, &F)) -> (F, [F; 4]) {
    let Affine { x, y } = middle;
    let (zero, one, sum) = (F::blank(), F::one(), l.add(m));
    // The first line is Y − lX + k.
    let k = l.mul(x).add(y);
    match step {
        Step::Double => (k, [l.neg(), one, zero, zero]),
        Step::DoubleAndAdd => {
            let constant = x.square().add(&l.mul(y)).sub(&m.mul(&k));
            (constant, [l.mul(m).add(x), sum.neg(), one, zero])
        }
        // The first line is squared, and so is the vertical.
        Step::DoubleTwice => {
            let (b, sum_x, sum_l) = (l.mul(m).add(&x.times::<2>()), sum.mul(x), sum.mul(l));
            let constant = b.mul(&k).sub(&F::sum_of_products(&sum_x, x, &sum_l, y));
            (constant, [k.sub(&b.mul(l).add(&sum_x)), b.add(&sum_l), l.add(&sum).neg(), one])
        }
    }
}

/// A pack of points of G1, ready for any number of Miller loops.
struct Monomials<K: Kernel>([K::Factor; 4]);

impl<K: Kernel> Monomials<K> {
    fn of(Affine { x, y }: &Affine<K>) -> Self {
        Self([x, y, &x.square(), &x.mul(y)].map(K::to_factor))
    }
}

/// The product of the pairings of `terms`, before the final exponentiation. The terms share
/// their squarings.
pub(crate) fn miller_loop<K: Kernel>(terms: &[(Affine<K>, &Lines<K>)]) -> Fp12<K> {
    let points: Vec<_> = terms.iter().map(|(point, _)| Monomials::of(point)).collect();
    miller_loop_prepared(&points.iter().zip(terms.iter().map(|term| term.1)).collect::<Vec<_>>())
}

fn miller_loop_prepared<K: Kernel>(terms: &[(&Monomials<K>, &Lines<K>)]) -> Fp12<K> {
    let mut product: Option<Fp12<K>> = None;
    for (index, step) in steps().enumerate() {
        if let Some(f) = &mut product {
            K::square_fp12(f);
            if step == Step::DoubleTwice {
                K::square_fp12(f);
            }
        }
        for (Monomials(monomials), Lines(lines)) in terms {
            let value = &array::from_fn(|at| K::mul_by_factor(&lines[index][at], &monomials[at]));
            match &mut product {
                Some(f) => K::mul_by_lines(f, value),
                None => product = Some(Fp12::from_lines(value)),
            }
        }
    }
    // x is negative.
    product.map_or_else(Fp12::blank, |f| f.conjugate())
}

/// In every lane of every pack, the pairing of `point` with the lane's lines, divided by the
/// lane's value before the final exponentiation.
pub(crate) fn pairings_less<'a, K: Kernel>(
    point: &Affine<Fp>,
    packs: impl Iterator<Item = (&'a Lines<K>, &'a Fp12<K>)>,
) -> Vec<Fp12<Fp>> {
    let point = Monomials::of(&splat(point));
    let unreduced = |(lines, divisor): (_, &Fp12<K>)| {
        miller_loop_prepared(&[(&point, lines)]).mul(&divisor.conjugate())
    };
    unpack_all(&final_exponentiation(&packs.map(unreduced).collect::<Vec<_>>()))
}

/// As [`miller_loop`], for points of G2 that are used once.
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

/// One pairing in constant time, which leaves nothing on the heap.
pub(crate) fn secret_pairing(p: &Affine<Fp>, q: &G2Affine) -> Fp12<Fp> {
    Fp12::from_blst(&blst_fp12::miller_loop(q.as_ref(), G1Affine::from(p).as_ref()).final_exp())
}

/// The lines of a list of packs, each computed with its neighbours when it is first needed.
pub(crate) struct LineTable<K> {
    /// `K::LANES` for each pack.
    points: Vec<Affine<Fp2<Fp>>>,
    groups: Vec<OnceLock<Vec<Lines<K>>>>,
}

impl<K: Kernel> LineTable<K> {
    /// Enough to make the shared inversions cheap.
    const PACKS_PER_GROUP: usize = 16;
    const POINTS_PER_GROUP: usize = Self::PACKS_PER_GROUP * K::LANES;

    pub fn new(points: impl Iterator<Item = G2Affine>) -> Self {
        let points: Vec<_> = points.map(|point| Affine::from(&point)).collect();
        let groups = points.chunks(Self::POINTS_PER_GROUP).map(|_| OnceLock::new()).collect();
        Self { points, groups }
    }

    pub fn packs(&self) -> usize {
        self.points.len().div_ceil(K::LANES)
    }

    pub fn point(&self, index: usize) -> G2Affine {
        (&self.points[index]).into()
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
        let mut lines = vec![[Fp2::<K>::blank(); 4]; STEPS];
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
