//! Checking one validator's share.
//!
//! Both checks fold all rows into one with the powers of a hash of the share, so their cost
//! beyond that sum does not grow with the number of sub-batches.

use blstrs::{G1Affine, G1Projective, G2Affine, Scalar};
use ff::Field as _;
use group::{CurveAffine, Group as _};
use zeroize::Zeroizing;

use super::{Bases, ciphertext::Challenge};
use crate::{
    curve::{Affine, G1_BYTES, decode_g1_all, encode_g1, pairing, weighted_rows},
    kernel::{Fp, Fp12, Kernel, Packed},
    scalars::{decode_scalars, hash, hash_to_scalar, powers},
};

/// Whether, in each row, `points` has that row of `bases` weighted by the logarithms of
/// `commitments`.
pub(crate) fn is_weighted_sum<K: Kernel>(
    points: &[Affine<Fp>],
    bases: &Bases,
    commitments: &[G2Affine],
) -> bool {
    let column = |column: usize| bases.iter().map(|row| row[column]).collect();
    let mut columns: Bases = (0..commitments.len()).map(column).chain([points.to_vec()]).collect();
    if points.len() > 1 {
        let fold = hash_to_scalar("sotto fold", &[&encode_g1(&columns.concat())]);
        let factors: Vec<_> = powers(fold).take(points.len()).collect();
        columns = weighted_rows::<K>(&columns, &[&factors]);
    }
    let in_g2 = commitments.iter().copied().chain([-G2Affine::generator()]);
    pairing(&columns.concat().into_iter().zip(in_g2).collect::<Vec<_>>()) == Fp12::blank()
}

/// Chaum and Pedersen's proof, for all of a validator's points and all of its secrets, the mask's
/// among them: the secrets under its commitments are the ones that weight its rows.
pub(super) struct ShareProof<'a> {
    bases: &'a Bases,
    commitments: &'a [u8],
    transcript: [u8; 32],
    /// What each row is folded with.
    row_factors: Vec<Scalar>,
    /// The same for each unit.
    unit_factors: Vec<Scalar>,
}

impl<'a> ShareProof<'a> {
    pub fn new(bases: &'a Bases, commitments: &'a [u8], points: &[u8]) -> Self {
        let transcript = hash("sotto share", &[commitments, &encode_g1(&bases.concat()), points]);
        let factors = |domain, count| powers(hash_to_scalar(domain, &[&transcript])).take(count);
        let units = commitments.len() / (bases[0].len() * G1_BYTES);
        Self {
            bases,
            commitments,
            row_factors: factors("sotto share rows", bases.len()).collect(),
            unit_factors: factors("sotto share units", units).collect(),
            transcript,
        }
    }

    pub fn prove<K: Kernel>(&self, units: &[&[Scalar]]) -> Vec<u8> {
        let secrets = 0..self.bases[0].len();
        let folded = |secret: usize| -> Scalar {
            units.iter().zip(&self.unit_factors).map(|(unit, factor)| unit[secret] * factor).sum()
        };
        let witnesses: Zeroizing<Vec<_>> = Zeroizing::new(secrets.clone().map(folded).collect());
        // Not the first secret: with a quorum of one, a share of zero is zero.
        let key = Zeroizing::new(units[0][secrets.end - 1].to_bytes_le());
        let nonce = |secret: usize| {
            hash_to_scalar("sotto share nonce", &[&*key, &self.transcript, &[secret as u8]])
        };
        let nonces: Zeroizing<Vec<_>> = Zeroizing::new(secrets.map(nonce).collect());
        let challenge = self.challenge(&self.image::<K>(&nonces));
        [&challenge.0[..], &challenge.responses(&nonces, &witnesses)].concat()
    }

    /// `proof` has the length of one, and `points` are those given to `new`.
    pub fn verify<K: Kernel>(&self, proof: &[u8], points: &[Affine<Fp>]) -> Option<()> {
        let (challenge, responses) = proof.split_first_chunk()?;
        let (challenge, responses) =
            (Challenge(*challenge), decode_scalars(responses.as_chunks().0)?);
        let on_units: Vec<_> =
            self.unit_factors.iter().map(|f| f * challenge.to_scalar()).collect();

        let commitments = decode_g1_all::<K>(self.commitments.as_chunks().0)?;
        let of_secret =
            |at| commitments.iter().skip(at).step_by(responses.len()).copied().collect();
        let commitments: Bases = (0..responses.len()).map(of_secret).collect();
        let mut folded = weighted_rows::<K>(&commitments, &[&on_units]).concat();
        folded.push(self.sum_over_rows::<K>(points.to_vec(), &on_units));

        let sums = self.image::<K>(&responses).into_iter().zip(&folded);
        let sums: Vec<_> = sums.map(|(image, point)| image + G1Affine::from(point)).collect();
        (self.challenge(&sums) == challenge).then_some(())
    }

    /// Each scalar times the generator, and then the folded row weighted by all of them.
    fn image<K: Kernel>(&self, scalars: &[Scalar]) -> Vec<G1Projective> {
        let row = self.sum_over_rows::<K>(self.bases.concat(), scalars);
        let commitments = scalars.iter().map(|scalar| G1Projective::generator() * scalar);
        commitments.chain([G1Affine::from(&row).into()]).collect()
    }

    /// Folds the rows of `points`, each weighted by `scalars`.
    fn sum_over_rows<K: Kernel>(&self, points: Vec<Affine<Fp>>, scalars: &[Scalar]) -> Affine<Fp> {
        let mut products = Zeroizing::new(vec![Scalar::ZERO; points.len()]);
        for (index, product) in products.iter_mut().enumerate() {
            *product = self.row_factors[index / scalars.len()] * scalars[index % scalars.len()];
        }
        weighted_rows::<K>(&[points], &[&products])[0][0]
    }

    fn challenge(&self, commitments: &[G1Projective]) -> Challenge {
        let commitments: Vec<u8> = commitments.iter().flat_map(|c| c.to_compressed()).collect();
        Challenge::of("sotto share challenge", &[&self.transcript, &commitments])
    }
}
