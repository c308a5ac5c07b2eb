//! Reading points in the standard compressed encoding, with their subgroup checks.

use blstrs::{G1Affine, G2Affine};

use super::{Affine, Point, Rotate};
use crate::{
    kernel::{Field, Fp, Kernel, Packed, pack, unpack_all},
    parallel,
};

pub(crate) const G1_BYTES: usize = 48;
pub(crate) const G2_BYTES: usize = 96;

const COMPRESSED: u8 = 0x80;
const IDENTITY: u8 = 0x40;
const LARGER_ROOT: u8 = 0x20;

/// (p + 1) / 4, most significant word first.
const SQUARE_ROOT_EXPONENT: [u64; 6] = [
    0x0680_447a_8e5f_f9a6,
    0x92c6_e9ed_90d2_eb35,
    0xd91d_d2e1_3ce1_44af,
    0xd9cc_34a8_3dac_3d89,
    0x07aa_ffff_ac54_ffff,
    0xee7f_bfff_ffff_eaab,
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

/// Decodes up to `K::LANES` points.
pub(crate) fn decode_g1<K: Kernel>(encodings: &[[u8; G1_BYTES]]) -> DecodedG1<K> {
    let abscissas: Vec<_> = encodings.iter().map(abscissa).collect();
    let x: Vec<Fp> = abscissas.iter().map(|x| x.ok().flatten().unwrap_or(Fp::blank())).collect();
    let x: K = pack(&x);
    let y_squared = x.square().mul(&x).add(&K::one().times::<4>());
    let y = square_root_candidate(&y_squared);
    let on_curve = y.square().sub(&y_squared).zero_lanes();

    let roots: Vec<Fp> = unpack_all(&[y]);
    let mut points = Vec::with_capacity(encodings.len());
    for (lane, (x, y)) in abscissas.into_iter().zip(roots).enumerate() {
        points.push(x.and_then(|x| match x {
            None => Ok(Affine::blank()),
            Some(_) if on_curve >> lane & 1 == 0 => Err(BadPoint::OffCurve),
            Some(x) => {
                let is_larger = y.to_be_bytes() > y.neg().to_be_bytes();
                let wants_larger = encodings[lane][0] & LARGER_ROOT != 0;
                Ok(Affine { x, y: if is_larger == wants_larger { y } else { y.neg() } })
            }
        }));
    }

    // Scott, "A note on group membership tests for G1, G2 and GT on BLS pairing-friendly curves":
    // the endomorphism multiplies by x² on G1 and nowhere else.
    let lanes: Vec<_> = points.iter().map(|point| point.unwrap_or(Affine::blank())).collect();
    let packed = pack::<Affine<K>, _>(&lanes).to_point();
    let times_x = packed.times_x();
    let in_subgroup = times_x.times_x().equal_lanes(&packed.rotated(2));
    for (lane, point) in points.iter_mut().enumerate() {
        if in_subgroup >> lane & 1 == 0 {
            *point = Err(BadPoint::OutsideSubgroup);
        }
    }
    DecodedG1 { points, packed, times_x }
}

/// `None` for the identity.
fn abscissa(encoding: &[u8; G1_BYTES]) -> Result<Option<Fp>, BadPoint> {
    let flags = encoding[0] & (COMPRESSED | IDENTITY | LARGER_ROOT);
    let mut digits = *encoding;
    digits[0] ^= flags;
    match Fp::from_be_bytes(&digits) {
        Some(x) if flags & !LARGER_ROOT == COMPRESSED => Ok(Some(x)),
        Some(x) if flags == COMPRESSED | IDENTITY && x == Fp::blank() => Ok(None),
        _ => Err(BadPoint::Encoding),
    }
}

/// A square root of `value`, in the lanes that have one.
fn square_root_candidate<K: Kernel>(value: &K) -> K {
    let mut powers = vec![K::one(), *value];
    while powers.len() < 16 {
        powers.push(powers[powers.len() - 1].mul(value));
    }
    let mut root = K::one();
    for word in SQUARE_ROOT_EXPONENT {
        for digit in (0..16).rev().map(|place| (word >> (4 * place) & 15) as usize) {
            root = root.square().square().square().square();
            if digit != 0 {
                root = root.mul(&powers[digit]);
            }
        }
    }
    root
}

/// Decodes points that follow each other, and checks that each is in G2.
pub(crate) fn decode_g2(bytes: &[u8]) -> Option<Vec<G2Affine>> {
    let (encodings, []) = bytes.as_chunks::<G2_BYTES>() else { return None };
    let decode = |index| G2Affine::from_compressed(&encodings[index]).into_option();
    parallel::map(encodings.len(), decode).into_iter().collect()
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

/// The same, if `bytes` are just `count` points.
pub(crate) fn decode_g1_exactly<K: Kernel>(bytes: &[u8], count: usize) -> Option<Vec<Affine<Fp>>> {
    (bytes.len() == count * G1_BYTES).then(|| decode_g1_all::<K>(bytes.as_chunks().0))?
}
