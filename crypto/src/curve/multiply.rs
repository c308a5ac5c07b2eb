//! Multiplying by scalars, in any group, with signed windows.
//!
//! Every function is constant-time in its scalars unless its name says `vartime`.

use std::{array, sync::OnceLock};

use blstrs::Scalar;
use subtle::ConstantTimeEq;

use super::{Affine, Exponent, Group, Point, Rotate, exponent::Digit};
use crate::{
    kernel::{
        Fp, Kernel, LaneMask, MAX_LANES, Packed, assign_if, gather, pack, pack_all, unpack_all,
    },
    parallel,
};

/// No window is wider if its whole table is read for each digit.
const MAX_SCANNED_WIDTH: usize = 6;

/// The digit at `place` of each lane's exponent. Lanes without one get zero.
fn lane_digits(exponents: &[Exponent], place: usize, width: usize) -> [Digit; MAX_LANES] {
    array::from_fn(|lane| {
        exponents.get(lane).map_or_else(Digit::default, |e| e.digit(place, width))
    })
}

fn lanes_where<G: Packed>(digits: &[Digit], test: impl Fn(&Digit) -> u8) -> LaneMask {
    (0..G::Kernel::LANES).fold(0, |mask, lane| mask | test(&digits[lane]) << lane)
}

fn with_signs<G: Group + Packed>(mut value: G, digits: &[Digit]) -> G {
    let negated = value.negated();
    assign_if(&mut value, lanes_where::<G>(digits, |digit| digit.negative), &negated);
    value
}

/// Reads every entry, so that the digits leave no trace in the cache.
fn look_up<G: Group + Packed>(multiples: &[G], digits: &[Digit]) -> G {
    let (mut found, mut masks) = (G::blank(), [0; 1 << (MAX_SCANNED_WIDTH - 1)]);
    let masks = &mut masks[..multiples.len()];
    for (magnitude, mask) in (1..).zip(&mut *masks) {
        *mask = lanes_where::<G>(digits, |digit| digit.magnitude.ct_eq(&magnitude).unwrap_u8());
    }
    // A part at a time, which stays in the registers.
    for part in 0..G::PARTS {
        let sources = masks.iter().zip(multiples).map(|(mask, entry)| (*mask, entry.part(part)));
        found.part_mut(part).assign_each_if(sources);
    }
    with_signs(found, digits)
}

/// 1, 2, …, 2^(width − 1) times a pack of elements.
pub(crate) struct Multiples<G>(Vec<G>);

impl<G: Group> Multiples<G> {
    pub fn new(base: &G, width: usize) -> Self {
        let mut multiples = Vec::with_capacity(1 << (width - 1));
        multiples.push(*base);
        for factor in 2..=1 << (width - 1) {
            multiples.push(match factor % 2 {
                0 => multiples[factor / 2 - 1].doubled(),
                _ => multiples[factor - 2].plus(base),
            });
        }
        Self(multiples)
    }

    /// The multiples of `first`, `second`, and both times x², which come almost free.
    pub fn with_endomorphism(first: &G, second: &G, width: usize) -> [Self; 4]
    where
        G: Rotate,
    {
        let [first, second] = [first, second].map(|base| Self::new(base, width));
        let (third, fourth) = (first.times_x_squared(), second.times_x_squared());
        [first, second, third, fourth]
    }

    pub fn times_x_squared(&self) -> Self
    where
        G: Rotate,
    {
        Self(self.0.iter().map(|multiple| multiple.rotated(2)).collect())
    }

    fn width(&self) -> usize {
        self.0.len().ilog2() as usize + 1
    }
}

/// In each lane, the sum over `terms` of base times exponent, by Straus's method. The terms have
/// one width, and the exponents at most `bits` bits.
pub(crate) fn weighted_sum<G: Group + Packed>(
    terms: &[(&Multiples<G>, &[Exponent])],
    bits: usize,
) -> G {
    let width = terms[0].0.width();
    let mut sum = G::blank();
    for (step, place) in (0..Exponent::digits(bits, width)).rev().enumerate() {
        if step > 0 {
            for _ in 0..width {
                sum = sum.doubled();
            }
        }
        for (multiples, exponents) in terms {
            sum = sum.plus(&look_up(&multiples.0, &lane_digits(exponents, place, width)));
        }
    }
    sum
}

/// For each row of exponents, the sum of `points` weighted by that row.
pub(crate) fn linear_combinations<K: Kernel>(
    points: &[Affine<Fp>],
    rows: &[Vec<Exponent>],
) -> Vec<Affine<Fp>> {
    const WIDTH: usize = 5;
    /// The multiples of this many packs stay in the cache.
    const PACKS_PER_RUN: usize = 32;

    // Doubling a whole pack costs more than adding so few points one by one.
    if K::LANES > 1 && points.len() <= K::FEW + 1 {
        return linear_combinations::<Fp>(points, rows);
    }
    let packs: Vec<_> = points.chunks(K::LANES).collect();
    let partial_sums = parallel::map_runs(packs.len(), PACKS_PER_RUN, |run| {
        let multiples =
            |points| Multiples::new(&pack::<Affine<K>, Affine<Fp>>(points).to_point(), WIDTH);
        let multiples: Vec<_> = packs[run.clone()].iter().copied().map(multiples).collect();
        parallel::map(rows.len(), |row| {
            let exponents = rows[row].chunks(K::LANES).skip(run.start);
            weighted_sum(&multiples.iter().zip(exponents).collect::<Vec<_>>(), Exponent::BITS)
        })
    });
    let total = |row| {
        let packs = partial_sums.iter().skip(row).step_by(rows.len());
        let lanes: Vec<Point<Fp>> = unpack_all(&[sum(packs)]);
        sum(lanes.iter())
    };
    Point::to_affine_all(&(0..rows.len()).map(total).collect::<Vec<_>>())
}

fn sum<'a, G: Group + Packed>(mut values: impl Iterator<Item = &'a G>) -> G {
    let first = values.next().copied().unwrap_or_else(G::blank);
    values.fold(first, |sum, value| sum.plus(value))
}

/// The multiples of one element for every window, so that multiplying it takes no doubling.
pub(crate) struct FixedBase<G> {
    width: usize,
    entries: Vec<G>,
}

impl<G: Group + Packed> FixedBase<G> {
    /// `S` is `G` on the portable kernel.
    pub fn new<S: Group + Packed<Kernel = Fp>>(base: &S, width: usize) -> Self {
        let mut entries = Vec::new();
        let mut base = *base;
        for _ in 0..Exponent::digits(Exponent::BITS, width) {
            entries.extend(Multiples::new(&base, width).0);
            base = entries[entries.len() - 1].doubled();
        }
        Self { width, entries: pack_all(&entries) }
    }

    /// The base times one exponent in each lane.
    pub fn times_vartime(&self, exponents: &[Exponent]) -> G {
        self.sum_over_windows(exponents, |start, digits| {
            let entry = |lane: usize| Some(start + digits[lane].magnitude.checked_sub(1)? as usize);
            with_signs(gather(&self.entries, entry), digits)
        })
    }

    fn sum_over_windows(&self, exponents: &[Exponent], term: impl Fn(usize, &[Digit]) -> G) -> G {
        let term = |place: usize| {
            term(place << (self.width - 1), &lane_digits(exponents, place, self.width))
        };
        let mut sum = term(0);
        for place in 1..Exponent::digits(Exponent::BITS, self.width) {
            sum = sum.plus(&term(place));
        }
        sum
    }
}

impl<G: Group + Packed<Kernel = Fp>> FixedBase<G> {
    pub fn times(&self, scalar: &Scalar) -> G {
        self.sum_over_windows(&[scalar.into()], |start, digits| {
            look_up(&self.entries[start..][..1 << (self.width - 1)], digits)
        })
    }
}

/// A [`FixedBase`] for public scalars, whose lookups are direct and whose table can be wide. The
/// table is built on first use. `S` is `G` on the portable kernel.
pub(crate) struct WideBase<G, S> {
    base: S,
    table: OnceLock<FixedBase<G>>,
}

impl<G: Group + Packed, S: Group + Packed<Kernel = Fp>> WideBase<G, S> {
    pub fn new(base: S) -> Self {
        Self { base, table: OnceLock::new() }
    }

    pub fn warm_up(&self) {
        self.table();
    }

    /// The base times one scalar in each lane.
    pub fn times_vartime(&self, scalars: impl Iterator<Item = Scalar>) -> G {
        self.table().times_vartime(&scalars.map(|scalar| (&scalar).into()).collect::<Vec<_>>())
    }

    /// The base times each of any number of scalars.
    pub fn times_all_vartime(&self, scalars: &[Scalar]) -> Vec<S> {
        let packs: Vec<_> = scalars.chunks(G::Kernel::LANES).collect();
        let products =
            parallel::map(packs.len(), |pack| self.times_vartime(packs[pack].iter().copied()));
        let mut products = unpack_all(&products);
        products.truncate(scalars.len());
        products
    }

    fn table(&self) -> &FixedBase<G> {
        self.table.get_or_init(|| FixedBase::new(&self.base, 8))
    }
}
