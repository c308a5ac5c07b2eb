//! The committee: loading a member's secret, choosing a quorum, and finding wrong shares.

use std::{cmp::Reverse, collections::BTreeMap, marker::PhantomData, ops::Range, sync::Arc};

use sotto_types::{Blob, ValidatorId, Weight, Weights};
use zeroize::Zeroizing;

use super::{
    Audit, Bases, Holding, ShareForm,
    blame::ShareProof,
    culprits::{self, Folded},
    keys,
    share::KeyHolder,
};
use crate::{
    Batch, CombineError, SecretKey, Setup, SetupError, Share, Sharer,
    curve::{Affine, G1_BYTES, decode_g1_all, decode_on_curve, scaled_sums_vartime},
    kernel::{Fp, Kernel},
    parallel,
    scalars::decode_scalars,
    shamir,
};

/// Who holds which shares, and the dealer's commitments to them.
pub(crate) struct Committee {
    weights: Weights,
    form: ShareForm,
    /// Still encoded: only a search for culprits reads them.
    commitments: Blob,
    secret_digests: Vec<[u8; 32]>,
}

/// Points of quorum weight, unchecked.
pub(crate) struct Quorum {
    /// Shamir's units, or validators where each holds one.
    pub units: Vec<usize>,
    /// Row after row, a point for each unit.
    pub encodings: Vec<[u8; G1_BYTES]>,
}

impl Quorum {
    /// The point of each row that the units are Shamir shares of, if it is in G1. A share outside
    /// G1 then either spoils the point, and is found, or has changed nothing.
    pub fn interpolate<K: Kernel>(&self) -> Option<Vec<Affine<Fp>>> {
        let (factors, scale) = shamir::short_coefficients(&self.units);
        scaled_sums_vartime::<K>(&decode_on_curve::<K>(&self.encodings)?, &factors, &scale)
    }

    /// The points themselves, if all are in G1.
    pub fn rows<K: Kernel>(&self) -> Option<Bases> {
        let points = decode_g1_all::<K>(&self.encodings)?;
        Some(points.chunks(self.units.len()).map(<[_]>::to_vec).collect())
    }
}

/// What one member of the committee sent.
struct Sent<'a> {
    validator: ValidatorId,
    units: Range<usize>,
    /// The proof and the points; `None` if the share has the wrong length.
    parts: Option<(&'a [u8], &'a [[u8; G1_BYTES]])>,
}

impl Committee {
    /// `None` unless the parts have the sizes that the setup calls for.
    pub(super) fn new(
        setup: &Setup,
        form: ShareForm,
        commitments: Blob,
        secret_digests: Vec<[u8; 32]>,
    ) -> Option<Self> {
        let weights = setup.weights.clone();
        let units: usize = weights.iter().map(|(id, _)| form.units(&weights, id).len()).sum();
        let sizes_match = commitments.len() == units * form.commitment_bytes()
            && secret_digests.len() == weights.validators();
        sizes_match.then_some(Self { weights, form, commitments, secret_digests })
    }

    /// Checks the secret of `validator`, who will then weight the `bases` of each batch with it.
    pub fn sharer<K: Kernel>(
        &self,
        validator: ValidatorId,
        secret: &SecretKey,
        bases: impl Fn(&Batch) -> Bases + Send + Sync + 'static,
    ) -> Result<Arc<dyn Sharer>, SetupError> {
        if self.secret_digests.get(validator.index()) != Some(&keys::secret_digest(&secret.0)) {
            return Err(SetupError::Key(
                "the secret key was not dealt to this validator of this chain",
            ));
        }
        let (form, units) = (self.form, self.form.units(&self.weights, validator));
        let secrets = secret.0.get(1..).and_then(|bytes| decode_scalars(bytes.as_chunks().0));
        let secrets = (secrets.map(Zeroizing::new))
            .filter(|secrets| secrets.len() == units.len() * form.secrets)
            .ok_or(SetupError::Key("the secret key is malformed"))?;
        let commitments = match form.audit {
            Audit::Pairing => Vec::new(),
            Audit::Proof => self.commitments_of(&units).to_vec(),
        };
        Ok(Arc::new(KeyHolder { form, secrets, commitments, bases, kernel: PhantomData::<K> }))
    }

    pub fn max_share_bytes(&self, validator: ValidatorId) -> usize {
        self.share_bytes(self.form.units(&self.weights, validator).len(), self.form.max_rows)
    }

    /// Gives what `check` makes of a quorum of the shares, each of `rows` rows. Only if that is
    /// nothing are the shares checked, against the batch's `bases`.
    pub fn combine<K: Kernel, T>(
        &self,
        rows: usize,
        shares: &[(ValidatorId, Share)],
        bases: impl FnOnce() -> Bases,
        check: impl FnOnce(Quorum) -> Option<T>,
    ) -> Result<T, CombineError> {
        // In reverse, so that the first of a validator's shares is the one that stays.
        let distinct: BTreeMap<_, _> =
            shares.iter().rev().map(|(from, share)| (*from, share)).collect();
        if self.weights.sum(distinct.keys().copied()) < self.weights.quorum() {
            return Err(CombineError::BelowQuorum);
        }
        let sent = distinct.into_iter().filter_map(|(validator, share)| {
            let units = self.form.units(&self.weights, validator);
            let parts = (share.0.len() == self.share_bytes(units.len(), rows)).then(|| {
                let (proof, points) = share.0.split_at(self.form.proof_bytes());
                (proof, points.as_chunks().0)
            });
            (!units.is_empty()).then_some(Sent { validator, units, parts })
        });
        let sent: Vec<Sent> = sent.collect();
        self.quorum(rows, &sent).and_then(check).ok_or_else(|| {
            let verdicts = self.verdicts::<K>(&bases(), &sent);
            let wrong = sent.iter().zip(verdicts).filter(|(_, is_right)| !is_right);
            match wrong.map(|(sent, _)| sent.validator).collect::<Vec<_>>() {
                // Right shares and a wrong key: the dealer's sharing is not one of threshold Q.
                nobody if nobody.is_empty() => CombineError::BelowQuorum,
                culprits => CombineError::Blame(culprits),
            }
        })
    }

    fn quorum(&self, rows: usize, sent: &[Sent]) -> Option<Quorum> {
        let mut order: Vec<&Sent> = sent.iter().collect();
        if self.form.holding == Holding::One {
            // The work then follows the number of validators, so the fewer the better.
            order.sort_by_key(|share| Reverse(self.weights.of(share.validator)));
        }
        let (mut units, mut encodings) = (Vec::new(), vec![Vec::new(); rows]);
        let mut missing = self.weights.quorum();
        for share in order {
            let weight = self.weights.of(share.validator).min(missing);
            missing = Weight(missing.0 - weight.0);
            let wanted = share.units.len().min(weight.0 as usize);
            if wanted > 0 {
                units.extend(share.units.clone().take(wanted));
                for (row, points) in
                    encodings.iter_mut().zip(share.parts?.1.chunks(share.units.len()))
                {
                    row.extend(&points[..wanted]);
                }
            }
        }
        Some(Quorum { units, encodings: encodings.concat() })
    }

    /// Whether each share is right. Malformed shares cost nothing to find, so they come first,
    /// and alone.
    fn verdicts<K: Kernel>(&self, bases: &Bases, sent: &[Sent]) -> Vec<bool> {
        fn all_or_verdicts<T>(results: Vec<Option<T>>) -> Result<Vec<T>, Vec<bool>> {
            let verdicts = results.iter().map(Option::is_some).collect();
            results.into_iter().collect::<Option<_>>().ok_or(verdicts)
        }
        let decoded = parallel::map(sent.len(), |index| {
            let (proof, encodings) = sent[index].parts?;
            Some((proof, encodings.as_flattened(), decode_g1_all::<K>(encodings)?))
        });
        let verdicts = all_or_verdicts(decoded).and_then(|decoded| match self.form.audit {
            Audit::Pairing => all_or_verdicts(parallel::map(sent.len(), |index| {
                let commitments = self.commitments_of(&sent[index].units);
                let units: Vec<_> = commitments.chunks(self.form.commitment_bytes()).collect();
                Folded::new(&decoded[index].2, &units, bases[0].len())
            }))
            .map(|senders| culprits::verdicts::<K>(bases, &senders)),
            Audit::Proof => Ok(parallel::map(sent.len(), |index| {
                let (proof, encodings, points) = &decoded[index];
                let commitments = self.commitments_of(&sent[index].units);
                ShareProof::new(bases, commitments, encodings).verify::<K>(proof, points).is_some()
            })),
        });
        verdicts.unwrap_or_else(|verdicts| verdicts)
    }

    fn share_bytes(&self, units: usize, rows: usize) -> usize {
        self.form.proof_bytes() + units * rows * G1_BYTES
    }

    fn commitments_of(&self, units: &Range<usize>) -> &[u8] {
        let unit_bytes = self.form.commitment_bytes();
        &self.commitments[units.start * unit_bytes..units.end * unit_bytes]
    }
}
