//! Reading points of G1 in the standard compressed encoding, with their subgroup checks.

use std::iter;

use blstrs::G1Affine;

use super::{Affine, Point};
use crate::{
    kernel::{Field, Fp, Kernel, Packed, pack, unpack_all},
    parallel,
};

pub(crate) const G1_BYTES: usize = 48;

const COMPRESSED: u8 = 0x80;
const IDENTITY: u8 = 0x40;
const LARGER_ROOT: u8 = 0x20;

/// (p − 3) / 4, most significant word first.
const INVERSE_ROOT_EXPONENT: [u64; 6] = [
    0x0680_447a_8e5f_f9a6,
    0x92c6_e9ed_90d2_eb35,
    0xd91d_d2e1_3ce1_44af,
    0xd9cc_34a8_3dac_3d89,
    0x07aa_ffff_ac54_ffff,
    0xee7f_bfff_ffff_eaaa,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BadPoint {
    Encoding,
    OffCurve,
    OutsideSubgroup,
}

/// One pack of decoded points.
pub(crate) struct DecodedG1<K> {
    /// A verdict for each input. A point here is in G1, and may be the identity.
    pub points: Vec<Result<Affine<Fp>, BadPoint>>,
    /// The same points in lanes; the lane of a bad point holds no meaning.
    pub packed: Point<K>,
    /// Those points times x, which the subgroup check leaves behind.
    pub times_x: Point<K>,
}

/// A point that may be outside G1.
pub(crate) struct OnCurve(pub(super) Affine<Fp>);

/// Decodes up to `K::LANES` points.
pub(crate) fn decode_g1<K: Kernel>(encodings: &[[u8; G1_BYTES]]) -> DecodedG1<K> {
    let points = decompress::<K>(encodings).into_iter();
    let mut points: Vec<_> = points.map(|point| point.map(|OnCurve(point)| point)).collect();
    let lanes: Vec<_> = points.iter().map(|point| point.unwrap_or(Affine::blank())).collect();
    let packed = pack::<Affine<K>, _>(&lanes).to_point();
    let times_x = packed.times_x();
    let in_subgroup = packed.lanes_in_g1(&times_x);
    for (lane, point) in points.iter_mut().enumerate() {
        if in_subgroup >> lane & 1 == 0 {
            *point = Err(BadPoint::OutsideSubgroup);
        }
    }
    DecodedG1 { points, packed, times_x }
}

fn decompress<K: Kernel>(encodings: &[[u8; G1_BYTES]]) -> Vec<Result<OnCurve, BadPoint>> {
    let abscissas: Vec<_> = encodings.iter().map(abscissa).collect();
    let x: Vec<Fp> = abscissas.iter().map(|x| x.ok().flatten().unwrap_or(Fp::blank())).collect();
    let x: K = pack(&x);
    let y_squared = x.square().mul(&x).add(&K::one().times::<4>());
    let y = inverse_root_candidate(&y_squared).mul(&y_squared);
    let on_curve = y.square().sub(&y_squared).zero_lanes();

    let roots: Vec<Fp> = unpack_all(&[y]);
    let mut points = Vec::with_capacity(encodings.len());
    for (lane, (x, y)) in abscissas.into_iter().zip(roots).enumerate() {
        points.push(x.and_then(|x| match x {
            None => Ok(OnCurve(Affine::blank())),
            Some(_) if on_curve >> lane & 1 == 0 => Err(BadPoint::OffCurve),
            Some(x) => {
                let is_larger = y.to_be_bytes() > y.neg().to_be_bytes();
                let wants_larger = wants_larger_root(&encodings[lane]);
                Ok(OnCurve(Affine { x, y: if is_larger == wants_larger { y } else { y.neg() } }))
            }
        }));
    }
    points
}

pub(super) fn wants_larger_root(encoding: &[u8]) -> bool {
    encoding[0] & LARGER_ROOT != 0
}

/// `None` for the identity.
pub(super) fn abscissa(encoding: &[u8; G1_BYTES]) -> Result<Option<Fp>, BadPoint> {
    let flags = encoding[0] & (COMPRESSED | IDENTITY | LARGER_ROOT);
    let mut digits = *encoding;
    digits[0] ^= flags;
    match Fp::from_be_bytes(&digits) {
        Some(x) if flags & !LARGER_ROOT == COMPRESSED => Ok(Some(x)),
        Some(x) if flags == COMPRESSED | IDENTITY && x == Fp::blank() => Ok(None),
        _ => Err(BadPoint::Encoding),
    }
}

/// One over a square root of `value` or, in the lanes that have none, of its negative.
pub(super) fn inverse_root_candidate<K: Kernel>(value: &K) -> K {
    /// Each window ends on a one, so only odd powers are needed.
    const WIDTH: usize = 5;

    let square = value.square();
    let odd_powers = iter::successors(Some(*value), |power| Some(power.mul(&square)));
    let odd_powers: Vec<K> = odd_powers.take(1 << (WIDTH - 1)).collect();
    let bit = |place: usize| (INVERSE_ROOT_EXPONENT[place / 64] >> (63 - place % 64) & 1) as usize;
    let (mut root, mut place, end) = (K::one(), 0, 64 * INVERSE_ROOT_EXPONENT.len());
    while place < end {
        let window = place..end.min(place + if bit(place) == 1 { WIDTH } else { 1 });
        let last = window.rev().find(|&place| bit(place) == 1).unwrap_or(place);
        let digit = (place..=last).fold(0, |digit, place| {
            root = root.square();
            2 * digit + bit(place)
        });
        if digit != 0 {
            root = root.mul(&odd_powers[digit / 2]);
        }
        place = last + 1;
    }
    root
}

impl Affine<Fp> {
    pub fn to_bytes(self) -> [u8; G1_BYTES] {
        G1Affine::from(&self).to_compressed()
    }
}

pub(crate) fn encode_g1(points: &[Affine<Fp>]) -> Vec<u8> {
    points.iter().flat_map(|point| point.to_bytes()).collect()
}

/// Decodes any number of points, unless one of them is not in G1.
pub(crate) fn decode_g1_all<K: Kernel>(encodings: &[[u8; G1_BYTES]]) -> Option<Vec<Affine<Fp>>> {
    let points = parallel::map_packs::<K, _, _>(
        encodings,
        |pack| decode_g1::<K>(pack).points,
        |single| decode_g1::<Fp>(single).points,
    );
    points.into_iter().map(Result::ok).collect()
}

/// Decodes any number of points, unless one of them is off the curve.
pub(crate) fn decode_on_curve<K: Kernel>(encodings: &[[u8; G1_BYTES]]) -> Option<Vec<OnCurve>> {
    let points = parallel::map_packs::<K, _, _>(encodings, decompress::<K>, decompress::<Fp>);
    points.into_iter().map(Result::ok).collect()
}

/// As [`decode_g1_all`], if `bytes` are just `count` points.
pub(crate) fn decode_g1_exactly<K: Kernel>(bytes: &[u8], count: usize) -> Option<Vec<Affine<Fp>>> {
    (bytes.len() == count * G1_BYTES).then(|| decode_g1_all::<K>(bytes.as_chunks().0))?
}
