//! KZG commitments to polynomials given by their values, and their proofs at many points at once.
//!
//! The domain is the N-th roots of unity ωⁱ. The dealer publishes Lᵢ, the commitment to each
//! Lagrange polynomial, and Uᵢ, its proof at ωⁱ; both are sums of the paper's powers of τ. With
//! c(d) = 1/(ωᵈ − 1), the proof of Lⱼ at another ωⁱ is ω⁻ⁱ·(c(j − i)·Lⱼ − (1 + c(j − i))·Lᵢ).
//! So the proofs of a polynomial with values pⱼ share one convolution, Σⱼ c(j − i)·pⱼ·Lⱼ.
//!
//! If c(0) is set to (N − 1)/2, which the term in Lᵢ takes back, the Fourier transform of c is
//! 0, 1, 2, …. The convolution then takes two transforms of size N and small multiples, where
//! Feist and Khovratovich's method, which the paper uses, takes transforms of 2N and N and 2N
//! full products.

use blstrs::Scalar;
use ff::{BatchInvert, Field};
use zeroize::Zeroizing;

use crate::{
    Cancel, SetupError,
    common::keys,
    curve::{
        Affine, Exponent, Group, Multiples, Point, Split, SplitBase, linear_combinations,
        split_sum, weighted_rows, weighted_sum,
    },
    kernel::{Fp, Kernel, gather, pack, pack_all},
    parallel,
    scalars::secrets,
    toeplitz::Fourier,
};

/// A butterfly costs about as much as this many terms of the direct sum.
const TERMS_PER_BUTTERFLY: usize = 2;

/// A polynomial's value at one index. At every index that is not listed, it is zero: were it
/// interpolated over the listed ones alone, senders could grind their tags until it passed
/// through the tag of a ciphertext that is not in the batch.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub index: usize,
    pub tag: Scalar,
}

/// The logarithms of every Lᵢ, and then of every Uᵢ.
pub(super) fn reference_logarithms(domain: &Fourier, tau: &Scalar) -> Zeroizing<Vec<Scalar>> {
    let (roots, size) = (domain.roots(), domain.roots().len());
    let vanishing = Zeroizing::new((tau.pow([size as u64]) - Scalar::ONE) * inverse_of(size));
    let gap = |root: &Scalar| (tau - root).invert().expect("τ is not in the domain");
    let gaps = secrets(roots.iter().map(gap));
    let lagrange = |index: usize| *vanishing * roots[index] * gaps[index];
    secrets((0..2 * size).map(|entry| match entry.checked_sub(size) {
        None => lagrange(entry),
        Some(index) => (lagrange(index) - Scalar::ONE) * gaps[index],
    }))
}

fn inverse_of(size: usize) -> Scalar {
    Scalar::from(size as u64).invert().expect("a domain is not empty")
}

pub(super) struct Kzg {
    domain: Fourier,
    lagrange: Vec<Affine<Fp>>,
    own_proofs: Vec<Affine<Fp>>,
    /// c(0), c(1), …
    kernel: Vec<Scalar>,
}

impl Kzg {
    pub fn load(domain: Fourier, reference: &[u8]) -> Result<Self, SetupError> {
        let size = domain.roots().len();
        let mut lagrange = keys::generators_of_g1(reference, 2 * size)?;
        let mut kernel: Vec<_> = domain.roots().iter().map(|root| root - Scalar::ONE).collect();
        kernel.iter_mut().batch_invert();
        kernel[0] = Scalar::from(size as u64 - 1) * inverse_of(2);
        Ok(Self { own_proofs: lagrange.split_off(size), lagrange, domain, kernel })
    }

    pub fn commit<K: Kernel>(&self, values: &[Value]) -> Affine<Fp> {
        let tags: Vec<_> = values.iter().map(|value| value.tag).collect();
        weighted_rows::<K>(&[self.bases(values)], &[&tags])[0][0]
    }

    /// The proof of each value, in packs.
    pub fn prove<K: Kernel>(&self, values: &[Value], cancel: &Cancel) -> Option<Vec<Affine<K>>> {
        let size = self.kernel.len();
        let butterflies = size * size.ilog2() as usize;
        let (convolved, sums) = match values.len().pow(2) <= TERMS_PER_BUTTERFLY * butterflies {
            true => self.convolve_directly::<K>(values),
            false => (self.convolve::<K>(values, cancel)?, self.convolve_tags(values)),
        };
        let total: Scalar = values.iter().map(|value| value.tag).sum();
        let packs: Vec<_> = values.chunks(K::LANES).collect();
        let proofs = parallel::map(packs.len(), |pack| {
            let own = packs[pack];
            let factor = |(value, sum): (&Value, &Scalar)| {
                (value.tag - total) * self.inverse_root(value.index) - sum
            };
            let on_lagrange = Split::each(own.iter().zip(&sums[pack * K::LANES..]).map(factor));
            let tags = Split::each(own.iter().map(|value| value.tag));
            let [lagrange, own_proofs] =
                [&self.lagrange, &self.own_proofs].map(|of| split_base::<K>(of, own));
            convolved[pack].plus(&split_sum([(&lagrange, &on_lagrange), (&own_proofs, &tags)]))
        });
        Some(Point::to_affine_all(&proofs))
    }

    fn bases(&self, values: &[Value]) -> Vec<Affine<Fp>> {
        values.iter().map(|value| self.lagrange[value.index]).collect()
    }

    /// c(j − i)·pⱼ
    fn term(&self, at: usize, value: &Value) -> Scalar {
        self.kernel[value.index.wrapping_sub(at) % self.kernel.len()] * value.tag
    }

    fn inverse_root(&self, index: usize) -> Scalar {
        self.domain.roots()[index.wrapping_neg() % self.kernel.len()]
    }

    /// ω⁻ⁱ times the convolution at the index of each value, with and without the points Lⱼ.
    fn convolve_directly<K: Kernel>(&self, values: &[Value]) -> (Vec<Point<K>>, Vec<Scalar>) {
        let row = |own: &Value| {
            let root = self.inverse_root(own.index);
            let terms = values.iter().map(|value| self.term(own.index, value) * root);
            let terms: Vec<Scalar> = terms.collect();
            (terms.iter().map(Exponent::from).collect(), terms.iter().sum::<Scalar>())
        };
        let (rows, sums): (Vec<_>, Vec<_>) = values.iter().map(row).unzip();
        let points = linear_combinations::<K>(&self.bases(values), &rows);
        (pack_all::<Affine<K>, _>(&points).into_iter().map(Affine::to_point).collect(), sums)
    }

    /// The same without the points, through the transform.
    fn convolve_tags(&self, values: &[Value]) -> Vec<Scalar> {
        let size = self.kernel.len();
        let mut tags = vec![Scalar::ZERO; size];
        values.iter().for_each(|value| tags[value.index] = value.tag);
        let (spectrum, share) = (self.domain.transform_scalars(&tags), inverse_of(size));
        let frequencies = (0..size).map(|place| place.wrapping_sub(1) % size);
        let filtered: Vec<_> =
            frequencies.map(|at| spectrum[at] * Scalar::from(at as u64)).collect();
        let reversed = self.domain.transform_scalars(&filtered);
        values.iter().map(|value| reversed[value.index.wrapping_neg() % size] * share).collect()
    }

    /// The same with the points.
    fn convolve<K: Kernel>(&self, values: &[Value], cancel: &Cancel) -> Option<Vec<Point<K>>> {
        let (size, packs) = (self.kernel.len(), values.chunks(K::LANES).collect::<Vec<_>>());
        let share = inverse_of(size);
        let products = parallel::map(packs.len(), |pack| {
            let factors = Split::each(packs[pack].iter().map(|value| value.tag * share));
            split_sum([(&split_base::<K>(&self.lagrange, packs[pack]), &factors)])
        });
        let mut slots = vec![None; size];
        for (slot, value) in values.iter().enumerate() {
            slots[value.index] = Some(slot);
        }
        let spread = slots.chunks(K::LANES).map(|slots| gather(&products, |lane| slots[lane]));
        let spectrum = self.domain.transform(spread.collect(), cancel)?;

        // Moving the spectrum up one place multiplies entry i of the result by ω⁻ⁱ.
        let filtered = parallel::map(spectrum.len(), |pack| {
            let frequency = |lane: usize| (pack * K::LANES + lane).wrapping_sub(1) % size;
            let factors: Vec<Exponent> =
                (0..K::LANES).map(|lane| (frequency(lane) as u64).into()).collect();
            let multiples = Multiples::new(&gather(&spectrum, |lane| Some(frequency(lane))), 3);
            weighted_sum(&[(&multiples, &factors)], size.ilog2() as usize)
        });
        let reversed = self.domain.transform(filtered, cancel)?;
        let pick = |values: &&[Value]| {
            gather(&reversed, |lane| Some(values.get(lane)?.index.wrapping_neg() % size))
        };
        Some(packs.iter().map(pick).collect())
    }
}

/// The points at the indices of up to `K::LANES` values.
fn split_base<K: Kernel>(points: &[Affine<Fp>], values: &[Value]) -> SplitBase<Point<K>> {
    let points: Vec<_> = values.iter().map(|value| points[value.index]).collect();
    SplitBase::new(&pack::<Affine<K>, _>(&points).to_point())
}
