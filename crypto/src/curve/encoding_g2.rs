//! Reading points of G2 in the standard compressed encoding, with their subgroup checks.

use blstrs::G2Affine;

use super::{
    Affine, Rotate,
    encoding::{G1_BYTES, abscissa, inverse_root_candidate, wants_larger_root},
};
use crate::{
    kernel::{Field, Fp, Fp2, Kernel, Packed, assign_if, pack, unpack_all},
    parallel,
};

pub(crate) const G2_BYTES: usize = 2 * G1_BYTES;

/// Decodes points that follow each other, unless one of them is not in G2.
pub(crate) fn decode_g2_all<K: Kernel>(bytes: &[u8]) -> Option<Vec<G2Affine>> {
    let (encodings, []) = bytes.as_chunks::<G2_BYTES>() else { return None };
    let points = parallel::map_packs::<K, _, _>(encodings, decode_g2::<K>, decode_g2::<Fp>);
    points.into_iter().collect()
}

/// Decodes up to `K::LANES` points, of which each may be the identity.
pub(crate) fn decode_g2<K: Kernel>(encodings: &[[u8; G2_BYTES]]) -> Vec<Option<G2Affine>> {
    if K::LANES == 1 {
        return encodings.iter().map(|bytes| G2Affine::from_compressed(bytes).into()).collect();
    }
    let abscissas: Vec<_> = encodings.iter().map(abscissa_in_g2).collect();
    let x: Vec<_> = abscissas.iter().map(|x| x.flatten().unwrap_or(Fp2::blank())).collect();
    let x: Fp2<K> = pack(&x);
    let y_squared = x.square().mul(&x).add(&Fp2::one().times::<4>().times_xi());
    let y = square_root_candidate(&y_squared);
    let on_curve = y.square().sub(&y_squared).zero_lanes();

    let roots: Vec<Fp2<Fp>> = unpack_all(&[y]);
    let point = |(lane, (x, y)): (usize, (Option<Option<_>>, Fp2<Fp>))| {
        let Some(x) = x? else { return Some(Affine::blank()) };
        let rank = |Fp2([real, imaginary]): Fp2<Fp>| [imaginary.to_be_bytes(), real.to_be_bytes()];
        let is_wanted = (rank(y) > rank(y.neg())) == wants_larger_root(&encodings[lane]);
        (on_curve >> lane & 1 == 1).then(|| Affine { x, y: if is_wanted { y } else { y.neg() } })
    };
    let points: Vec<_> = abscissas.into_iter().zip(roots).enumerate().map(point).collect();

    // Scott's test again: the endomorphism multiplies by x on G2 and nowhere else.
    let lanes: Vec<_> = points.iter().map(|point| point.unwrap_or(Affine::blank())).collect();
    let packed = pack::<Affine<Fp2<K>>, _>(&lanes).to_point();
    let in_g2 = packed.times_x().equal_lanes(&packed.rotated(1));
    let checked = |(lane, point): (usize, &Option<_>)| {
        point.as_ref().filter(|_| in_g2 >> lane & 1 == 1).map(G2Affine::from)
    };
    points.iter().enumerate().map(checked).collect()
}

/// `Some(None)` for the identity.
fn abscissa_in_g2(encoding: &[u8; G2_BYTES]) -> Option<Option<Fp2<Fp>>> {
    let halves = encoding.as_chunks().0;
    let real = Fp::from_be_bytes(&halves[1])?;
    match abscissa(&halves[0]).ok()? {
        Some(imaginary) => Some(Some(Fp2([real, imaginary]))),
        None => (real == Fp::blank()).then_some(None),
    }
}

/// With s a root of the norm of a, a root of a is (a + s)/√(2(Re a + s)).
fn square_root_candidate<K: Kernel>(value: &Fp2<K>) -> Fp2<K> {
    let Fp2([real, imaginary]) = value;
    let norm = K::sum_of_products(real, real, imaginary, imaginary);
    let mut sum = real.add(&inverse_root_candidate(&norm).mul(&norm));
    let zeros = sum.zero_lanes();
    assign_if(&mut sum, zeros, &real.times::<2>());
    let root = Fp2([sum, *imaginary]).scale(&inverse_root_candidate(&sum.times::<2>()));
    // Where the inner root does not exist, that is a root of −a.
    let mut turned = Fp2([root.0[1].neg(), root.0[0]]);
    assign_if(&mut turned, root.square().sub(value).zero_lanes(), &root);
    turned
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::kernel_tests;

    kernel_tests! {
        fn real_imaginary_and_other_squares_have_their_roots_found<K>() {
            let small = [Fp::blank(), Fp::one(), Fp::one().times::<2>(), Fp::one().times::<3>().neg()];
            for root in small.iter().flat_map(|&real| small.map(|imaginary| Fp2([real, imaginary]))) {
                let found = square_root_candidate::<K>(&pack(&[root.square()]));
                assert!([root, root.neg()].contains(&unpack_all(&[found])[0]));
            }
        }
    }
}
