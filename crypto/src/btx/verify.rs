//! The work that needs no pairing: checking proofs, and checking seeds.

use std::{array, sync::OnceLock};

use blstrs::{G1Affine, Scalar};
use group::CurveAffine;

use super::{
    ciphertext::{Binding, Challenge, Fields, Seed, Verified},
    keys::EncryptionKey,
};
use crate::{
    InvalidCiphertext, Labelled,
    curve::{
        Affine, BadPoint, Exponent, FixedBase, G1_BYTES, Group, Multiples, Point, decode_g1,
        weighted_sum,
    },
    kernel::{Fp, Fp12, Kernel, pack, unpack_all},
};

/// All exponents here are public, so lookups are direct and the tables can be wide.
const FIXED_BASE_WIDTH: usize = 8;
const CHALLENGE_WIDTH: usize = 4;

/// Each method takes up to `K::LANES` ciphertexts.
pub(super) struct Verifier<K> {
    key: EncryptionKey,
    generator: OnceLock<FixedBase<Point<K>>>,
    element: OnceLock<FixedBase<Fp12<K>>>,
}

impl<K: Kernel> Verifier<K> {
    pub fn new(key: EncryptionKey) -> Self {
        Self { key, generator: OnceLock::new(), element: OnceLock::new() }
    }

    pub fn generator(&self) -> &FixedBase<Point<K>> {
        self.generator.get_or_init(|| {
            FixedBase::new(&Affine::from(&G1Affine::generator()).to_point(), FIXED_BASE_WIDTH)
        })
    }

    pub fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Verified, InvalidCiphertext>> {
        let parsed: Vec<_> =
            ciphertexts.iter().map(|ciphertext| parse(&ciphertext.bytes)).collect();
        let lanes = || parsed.iter().map(|parsed| parsed.as_ref().ok());
        let points = lanes().map(|lane| lane.map_or([0; G1_BYTES], |(fields, _)| *fields.point));
        let decoded = decode_g1::<K>(&points.collect::<Vec<_>>());

        // The commitment is response·G + challenge·[r]₁.
        let multiples =
            Multiples::with_endomorphism(&decoded.packed, &decoded.times_x, CHALLENGE_WIDTH);
        let digits: [Vec<Exponent>; Challenge::DIGITS] = array::from_fn(|place| {
            let digits =
                lanes().map(|lane| lane.map_or(0, |(fields, _)| fields.challenge.digit(place)));
            digits.map(Exponent::from).collect()
        });
        let terms: Vec<_> = multiples.iter().zip(digits.iter().map(Vec::as_slice)).collect();
        let responses =
            lanes().map(|lane| lane.map(|(_, response)| response.into()).unwrap_or_default());
        let commitments = (self.generator().times_vartime(&responses.collect::<Vec<_>>()))
            .plus(&weighted_sum(&terms, u32::BITS as usize));
        let commitments: Vec<Affine<Fp>> = unpack_all(&[commitments.to_affine()]);

        let verdict = |(lane, parsed): (usize, Result<(Fields, Scalar), InvalidCiphertext>)| {
            let (fields, _) = parsed?;
            let point = usable_point(decoded.points[lane])?;
            let binding = Binding::new(&self.key.id, &ciphertexts[lane].label);
            if binding.challenge(fields.point, &commitments[lane], fields.payload)
                != fields.challenge
            {
                return Err(InvalidCiphertext::Proof);
            }
            Ok(Verified { point, binding, payload: fields.payload.into() })
        };
        parsed.into_iter().enumerate().map(verdict).collect()
    }

    /// The pad of each ciphertext whose seed is right.
    pub fn pads_from_seeds(&self, slots: &[(&Verified, &Seed)]) -> Vec<Option<Fp12<Fp>>> {
        let randomness =
            slots.iter().map(|(slot, seed)| Exponent::from(&slot.binding.randomness(seed)));
        let randomness: Vec<_> = randomness.collect();
        let points: Vec<_> = slots.iter().map(|(slot, _)| slot.point).collect();
        let points = pack::<Affine<K>, _>(&points).to_point();
        let right = self.generator().times_vartime(&randomness).equal_lanes(&points);

        let element =
            self.element.get_or_init(|| FixedBase::new(&self.key.element, FIXED_BASE_WIDTH));
        let pads = unpack_all(&[element.times_vartime(&randomness)]).into_iter().take(slots.len());
        pads.enumerate().map(|(lane, pad)| (right >> lane & 1 == 1).then_some(pad)).collect()
    }
}

fn parse(bytes: &[u8]) -> Result<(Fields<'_>, Scalar), InvalidCiphertext> {
    let fields = Fields::split(bytes).ok_or(InvalidCiphertext::Malformed("it is too short"))?;
    let response = Scalar::from_bytes_le(fields.response).into_option();
    Ok((fields, response.ok_or(InvalidCiphertext::Malformed("its proof is out of range"))?))
}

fn usable_point(point: Result<Affine<Fp>, BadPoint>) -> Result<Affine<Fp>, InvalidCiphertext> {
    Err(InvalidCiphertext::Malformed(match point {
        Ok(point) if point.identity_lanes() == 0 => return Ok(point),
        Ok(_) => "its point is the identity",
        Err(BadPoint::Encoding) => "its point is badly encoded",
        Err(BadPoint::OffCurve) => "its point is not on the curve",
        Err(BadPoint::OutsideSubgroup) => "its point is outside the prime-order subgroup",
    }))
}
