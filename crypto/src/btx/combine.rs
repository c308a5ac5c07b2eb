//! Interpolating shares, and finding the wrong ones.

use std::{collections::BTreeMap, ops::Range};

use blstrs::G2Affine;
use group::CurveAffine;
use sotto_types::{Blob, ValidatorId, Weights};

use super::share::bases;
use crate::{
    Batch, CombineError, Share,
    curve::{
        Affine, Exponent, G1_BYTES, G2_BYTES, decode_g1_all, decode_g2, final_exponentiation,
        linear_combinations, miller_loop_unprepared,
    },
    kernel::{Fp, Fp12, Kernel, Packed},
    parallel, shamir,
};

/// Who holds which shares, and the dealer's commitments to them.
pub(super) struct Committee {
    pub weights: Weights,
    /// Still encoded: only a search for culprits reads them.
    pub commitments: Blob,
}

/// What one member of the committee sent.
struct Sent<'a> {
    validator: ValidatorId,
    units: Range<usize>,
    /// `None` if the share has the wrong length.
    encodings: Option<&'a [[u8; G1_BYTES]]>,
}

impl Committee {
    /// Interpolates a quorum of the shares, and gives what `check` makes of the result.
    pub fn combine<K: Kernel, T>(
        &self,
        batch: &Batch,
        shares: &[(ValidatorId, Share)],
        check: impl FnOnce(Affine<Fp>) -> Option<T>,
    ) -> Result<T, CombineError> {
        // In reverse, so that the first of a validator's shares is the one that stays.
        let distinct: BTreeMap<_, _> =
            shares.iter().rev().map(|(from, share)| (*from, share)).collect();
        if self.weights.sum(distinct.keys().copied()) < self.weights.quorum() {
            return Err(CombineError::BelowQuorum);
        }
        let sent = distinct.into_iter().filter_map(|(validator, share)| {
            let units = shamir::units(&self.weights, validator);
            let encodings =
                (share.0.len() == units.len() * G1_BYTES).then(|| share.0.as_chunks().0);
            (!units.is_empty()).then_some(Sent { validator, units, encodings })
        });
        let sent: Vec<Sent> = sent.collect();
        self.interpolate::<K>(&sent).and_then(check).ok_or_else(|| {
            let bases = bases(batch);
            let verdicts =
                parallel::map(sent.len(), |index| self.is_right::<K>(&bases, &sent[index]));
            let wrong = sent.iter().zip(verdicts).filter(|(_, is_right)| !is_right);
            match wrong.map(|(sent, _)| sent.validator).collect::<Vec<_>>() {
                // Right shares and a wrong key: the dealer's sharing is not one of threshold Q.
                nobody if nobody.is_empty() => CombineError::BelowQuorum,
                culprits => CombineError::Blame(culprits),
            }
        })
    }

    fn interpolate<K: Kernel>(&self, sent: &[Sent]) -> Option<Affine<Fp>> {
        let quorum = self.weights.quorum().0 as usize;
        let (mut units, mut encodings) = (Vec::new(), Vec::new());
        for share in sent {
            let wanted = share.units.len().min(quorum - units.len());
            if wanted > 0 {
                units.extend(share.units.clone().take(wanted));
                encodings.extend(&share.encodings?[..wanted]);
            }
        }
        let coefficients =
            shamir::lagrange_coefficients(&units).iter().map(Exponent::from).collect();
        Some(linear_combinations::<K>(&decode_g1_all::<K>(&encodings)?, &[coefficients])[0])
    }

    /// Whether e(share, G) = Σ e(base, commitment) for each unit. The first base is the mask.
    fn is_right<K: Kernel>(&self, bases: &[Affine<Fp>], sent: &Sent) -> bool {
        let Some(points) = sent.encodings.and_then(decode_g1_all::<K>) else { return false };
        let unit_bytes = self.commitments.len() / self.weights.total().0 as usize;
        sent.units.clone().zip(points).all(|(unit, share)| {
            let encodings = &self.commitments[unit * unit_bytes..][..bases.len() * G2_BYTES];
            decode_g2(encodings).is_some_and(|commitments| {
                let mut terms: Vec<_> = bases.iter().copied().zip(commitments).collect();
                terms.push((share, -G2Affine::generator()));
                final_exponentiation(&[miller_loop_unprepared(&terms)])[0] == Fp12::blank()
            })
        })
    }
}
