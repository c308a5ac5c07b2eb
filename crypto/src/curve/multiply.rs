//! Multiplying by scalars, in any group, with signed windows.
//!
//! Every function is constant-time in its scalars unless its name says `vartime`.

use std::{array, sync::OnceLock};

use blstrs::Scalar;
use subtle::ConstantTimeEq;
use zeroize::{Zeroize, ZeroizeOnDrop};

use super::{Affine, Group, MINUS_X, Point, Rotate};
use crate::{
    kernel::{
        Fp, Kernel, LaneMask, MAX_LANES, Packed, assign_if, gather, pack, pack_all, unpack_all,
    },
    parallel,
};

/// A number below 2²⁵⁵, least significant byte first.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub(crate) struct Exponent([u8; 32]);

/// A digit of Booth's recoding, between −2^(width − 1) and 2^(width − 1).
#[derive(Clone, Copy, Default)]
struct Digit {
    magnitude: u16,
    negative: u8,
}

impl Exponent {
    pub const BITS: usize = 255;

    /// The digits of `scalar` in base −x, lowest first.
    pub fn split_vartime(scalar: &Scalar) -> [u64; 4] {
        let bytes = scalar.to_bytes_le();
        let mut words: [u64; 4] = array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i]));
        array::from_fn(|_| {
            words.iter_mut().rev().fold(0, |remainder, word| {
                let dividend = u128::from(remainder) << 64 | u128::from(*word);
                *word = (dividend / u128::from(MINUS_X)) as u64;
                (dividend % u128::from(MINUS_X)) as u64
            })
        })
    }

    /// Whether `scalar` is nearer to r than to zero, and how far it is from the nearer.
    pub fn signed_vartime(scalar: &Scalar) -> (bool, Self) {
        let (above, below) = (Self::from(scalar), Self::from(&-scalar));
        if below.bits_vartime() < above.bits_vartime() { (true, below) } else { (false, above) }
    }

    pub fn bits_vartime(&self) -> usize {
        let top = self.0.iter().rposition(|&byte| byte != 0);
        top.map_or(0, |top| 8 * top + self.0[top].ilog2() as usize + 1)
    }

    pub fn from_u128(number: u128) -> Self {
        let mut exponent = Self::default();
        exponent.0[..16].copy_from_slice(&number.to_le_bytes());
        exponent
    }

    /// How many digits a number of `bits` bits has.
    fn digits(bits: usize, width: usize) -> usize {
        (bits + 1).div_ceil(width)
    }

    fn digit(&self, place: usize, width: usize) -> Digit {
        // The window's bits, and below them the top bit of the window before.
        let start = place * width + 7;
        let byte = |index: usize| self.0.get(index.wrapping_sub(1)).map_or(0, |&byte| byte.into());
        let bytes: u32 = (0..3).map(|offset| byte(start / 8 + offset) << (8 * offset)).sum();
        let window = bytes >> (start % 8) & ((2 << width) - 1);
        let negative = window >> width;
        let folded = (window ^ negative.wrapping_neg()) & ((1 << width) - 1);
        Digit { magnitude: (folded.wrapping_add(1) >> 1) as u16, negative: negative as u8 }
    }
}

impl From<&Scalar> for Exponent {
    fn from(scalar: &Scalar) -> Self {
        Self(scalar.to_bytes_le())
    }
}

impl From<u64> for Exponent {
    fn from(number: u64) -> Self {
        Self::from_u128(number.into())
    }
}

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
    let mut found = G::blank();
    for (magnitude, multiple) in (1..).zip(multiples) {
        let mask = lanes_where::<G>(digits, |digit| digit.magnitude.ct_eq(&magnitude).unwrap_u8());
        assign_if(&mut found, mask, multiple);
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

/// The width of window that takes the fewest additions, table and all.
pub(super) fn best_width(bits: usize) -> usize {
    let additions = |&width: &usize| Exponent::digits(bits, width) + (1 << (width - 1));
    (2..=5).min_by_key(additions).expect("there are widths")
}

/// For each row of exponents of at most `bits` bits, the sum of `points` weighted by that row.
pub(crate) fn linear_combinations<K: Kernel>(
    points: &[Affine<Fp>],
    rows: &[Vec<Exponent>],
    bits: usize,
) -> Vec<Affine<Fp>> {
    /// The multiples of this many packs stay in the cache.
    const PACKS_PER_RUN: usize = 32;

    // Doubling a whole pack costs more than adding so few points one by one.
    if K::LANES > 1 && points.len() <= K::FEW + 1 {
        return linear_combinations::<Fp>(points, rows, bits);
    }
    let packs: Vec<_> = points.chunks(K::LANES).collect();
    let partial_sums = parallel::map_runs(packs.len(), PACKS_PER_RUN, |run| {
        let multiples = |points| {
            Multiples::new(&pack::<Affine<K>, Affine<Fp>>(points).to_point(), best_width(bits))
        };
        let multiples: Vec<_> = packs[run.clone()].iter().copied().map(multiples).collect();
        parallel::map(rows.len(), |row| {
            let exponents = rows[row].chunks(K::LANES).skip(run.start);
            weighted_sum(&multiples.iter().zip(exponents).collect::<Vec<_>>(), bits)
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
