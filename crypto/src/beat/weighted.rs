//! The function under a sub-batch's key, from one point of each validator in a quorum.
//!
//! Validator j sends σⱼ = Σ[k]₁ / skⱼ. For each position and each of j's units ω, the dealer
//! publishes γ, the function's value there times skⱼ and ω's Shamir share. So the function is
//! the sum of λ·e(σⱼ, γ) over a quorum of units, with Lagrange's λ. Multiplying σⱼ by λ costs a
//! pairing for each unit; summing λ·γ over j's units costs one for each validator, after work
//! in G2 that all sub-batches share. Each batch takes the cheaper way.

use std::ops::Range;

use blstrs::{G2Affine, Scalar};
use sotto_types::{Blob, ValidatorId, Weights, codec};

use super::{cross::Row, merge};
use crate::{
    SetupError,
    common::{Bases, Quorum, keys},
    curve::{Affine, G1_BYTES, Partners, weighted_rows},
    kernel::{Fp, Fp2, Fp12, Kernel, Packed, pack_all, unpack_all},
    parallel, shamir,
};

/// Costs in multiplications in Fp.
mod cost {
    pub const LINES: usize = 4000;
    pub const MILLER_TERM: usize = 1700;
    pub const PRODUCT_IN_G1: usize = 2200;
    pub const DOUBLINGS_IN_G2: usize = 1400;
    pub const TERM_IN_G2: usize = 1400;
}

/// About how many sums in G2 have their lines in memory at once.
const MERGED_PER_RUN: usize = 2048;
/// So many packs of positions share the inversions of their sums in G2.
const PACKS_PER_SUM: usize = 32;

pub(super) struct Weighted<K> {
    weights: Weights,
    /// γ for position p and unit ω is entry p·W + ω.
    points: Vec<G2Affine>,
    partners: Partners<K>,
}

/// A quorum's shares, ready to be paired.
pub(super) struct Shares {
    quorum: Quorum,
    /// For each sub-batch, each signer's σ.
    points: Bases,
    /// The units that each validator adds, with their coefficients.
    signers: Vec<(Range<usize>, Vec<Scalar>)>,
    /// For each sub-batch, λ·σ for each unit, if that is the cheaper way.
    scaled: Option<Bases>,
}

impl Shares {
    pub fn encode(&self) -> Vec<u8> {
        let validators: Vec<u16> = self.quorum.units.iter().map(|&id| id as u16).collect();
        codec::encode(&(validators, Blob::from(self.quorum.encodings.as_flattened())))
    }
}

impl<K: Kernel> Weighted<K> {
    pub fn load(weights: &Weights, domain: usize, bytes: &[u8]) -> Result<Self, SetupError> {
        let points = keys::points_in_g2(bytes, (domain + 1) * weights.total().0 as usize)?;
        Ok(Self { weights: weights.clone(), partners: Partners::new(points.clone()), points })
    }

    pub fn warm_up(&self) {
        self.partners.warm_up();
    }

    /// Refuses all but distinct validators who reach a quorum with the last of them.
    pub fn decode(&self, bytes: &[u8], sub_batches: usize) -> Option<Quorum> {
        let (validators, points): (Vec<ValidatorId>, Blob) = codec::decode(bytes).ok()?;
        let (_, earlier) = validators.split_last()?;
        let weight = |of: &[ValidatorId]| self.weights.sum(of.iter().copied());
        let is_new = |(at, id): (usize, &ValidatorId)| {
            id.index() < self.weights.validators() && !validators[..at].contains(id)
        };
        let quorum = self.weights.quorum();
        if weight(earlier) >= quorum
            || weight(&validators) < quorum
            || !validators.iter().enumerate().all(is_new)
        {
            return None;
        }
        let units = validators.iter().map(|validator| validator.index()).collect();
        (points.len() == sub_batches * validators.len() * G1_BYTES)
            .then(|| Quorum { units, encodings: points.as_chunks().0.to_vec() })
    }

    /// `rows` are all that the shares will be asked for. Fails if a share is not in G1.
    pub fn prepare(&self, quorum: Quorum, rows: &[Row]) -> Option<Shares> {
        let points = quorum.rows::<K>()?;
        let mut missing = self.weights.quorum().0 as usize;
        let ranges = quorum.units.iter().map(|&validator| {
            let units = shamir::units(&self.weights, ValidatorId(validator as u16));
            let taken = units.len().min(missing);
            missing -= taken;
            units.start..units.start + taken
        });
        let ranges: Vec<Range<usize>> = ranges.collect();
        let units: Vec<usize> = ranges.iter().cloned().flatten().collect();
        let mut coefficients = shamir::lagrange_coefficients(&units).into_iter();
        let signer = |units: Range<usize>| {
            let own = coefficients.by_ref().take(units.len()).collect();
            (units, own)
        };
        let signers: Vec<(_, Vec<Scalar>)> = ranges.into_iter().map(signer).collect();

        let lines = if matches!(self.partners, Partners::Prepared(_)) { 0 } else { cost::LINES };
        let by_unit = rows.len() * (cost::MILLER_TERM + lines) + points.len() * cost::PRODUCT_IN_G1;
        let each_position =
            signers.len() * (cost::DOUBLINGS_IN_G2 + cost::LINES) + units.len() * cost::TERM_IN_G2;
        let merged =
            rows.len() * signers.len() * cost::MILLER_TERM + positions(rows).len() * each_position;
        let scaled = (units.len() * by_unit <= merged).then(|| scale::<K>(&points, &signers));
        Some(Shares { quorum, points, signers, scaled })
    }

    /// The function at each of `rows`, less the cross terms.
    pub fn pads(&self, shares: &Shares, rows: &[Row], cross: &[Fp12<Fp>]) -> Vec<Fp12<Fp>> {
        let Some(scaled) = &shares.scaled else { return self.merged_pads(shares, rows, cross) };
        let terms = |row: usize| {
            let first = rows[row].position * self.weights.total().0 as usize;
            let units = shares.signers.iter().flat_map(|(units, _)| units.clone());
            scaled[rows[row].sub_batch]
                .iter()
                .copied()
                .zip(units.map(|unit| first + unit))
                .collect()
        };
        self.partners.reduced(rows.len(), &terms, cross)
    }

    fn merged_pads(&self, shares: &Shares, rows: &[Row], cross: &[Fp12<Fp>]) -> Vec<Fp12<Fp>> {
        let mut pads = vec![Fp12::blank(); rows.len()];
        let positions = positions(rows);
        let merged = self.merge(shares, &positions);
        let longest = (MERGED_PER_RUN / shares.signers.len()).next_multiple_of(K::LANES);
        for (first, run) in (0..).step_by(longest).zip(positions.chunks(longest)) {
            let points = merged.chunks(positions.len()).flat_map(|all| &all[first..][..run.len()]);
            let partners = Partners::<K>::new(points.copied().collect());
            partners.warm_up();
            // In order of position, so that neighbours find each other's lines in the cache.
            let place = |row: usize| Some((run.binary_search(&rows[row].position).ok()?, row));
            let mut chosen: Vec<(usize, usize)> = (0..rows.len()).filter_map(place).collect();
            chosen.sort_unstable();
            let terms = |at: usize| {
                let (place, row) = chosen[at];
                let points = shares.points[rows[row].sub_batch].iter().copied();
                points.zip((place..).step_by(run.len())).collect()
            };
            let cross: Vec<_> = chosen.iter().map(|&(_, row)| cross[row]).collect();
            for (&(_, row), pad) in
                chosen.iter().zip(partners.reduced(chosen.len(), &terms, &cross))
            {
                pads[row] = pad;
            }
        }
        pads
    }

    /// For each signer in turn, Σ λ·γ over its units at each of `positions`.
    fn merge(&self, shares: &Shares, positions: &[usize]) -> Vec<G2Affine> {
        let weight = self.weights.total().0 as usize;
        let runs: Vec<_> = positions.chunks(PACKS_PER_SUM * K::LANES).collect();
        let sums = parallel::map(shares.signers.len() * runs.len(), |task| {
            let ((units, factors), run) =
                (&shares.signers[task / runs.len()], runs[task % runs.len()]);
            let column = |unit: usize| {
                let point =
                    |at: &usize| Affine::from(&self.points[at * weight + units.start + unit]);
                pack_all(&run.iter().map(point).collect::<Vec<_>>())
            };
            let sum = merge::weighted_vartime::<K>(column, factors).unwrap_or_default();
            let mut sum: Vec<Affine<Fp2<Fp>>> = unpack_all(&sum);
            sum.resize(run.len(), Affine::blank());
            sum
        });
        sums.iter().flatten().map(G2Affine::from).collect()
    }
}

/// The distinct positions, in order.
fn positions(rows: &[Row]) -> Vec<usize> {
    let mut positions: Vec<_> = rows.iter().map(|row| row.position).collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}

fn scale<K: Kernel>(points: &Bases, signers: &[(Range<usize>, Vec<Scalar>)]) -> Bases {
    let by_signer = parallel::map(signers.len(), |signer| {
        let column: Bases = points.iter().map(|row| vec![row[signer]]).collect();
        weighted_rows::<K>(&column, &signers[signer].1.chunks(1).collect::<Vec<_>>())
    });
    let row = |row: usize| by_signer.iter().flat_map(|rows| &rows[row]).copied().collect();
    (0..points.len()).map(row).collect()
}
