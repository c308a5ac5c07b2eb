//! The work that needs no pairing: checking proofs, and checking seeds.

use std::array;

use blstrs::{G2Affine, Scalar};
use group::CurveAffine;

use super::{
    Equations, Relation, Verified,
    ciphertext::{Binding, Challenge, Fields, Seed},
    relation::{Assignment, Term},
};
use crate::{
    Batch, Ciphertext, InvalidCiphertext, Labelled,
    curve::{
        Affine, BadPoint, Exponent, Group, Multiples, Point, Rotate, WideBase, decode_g1,
        decode_g2, weighted_sum,
    },
    kernel::{Field, Fp, Fp2, Kernel, LaneMask, Packed, pack, unpack_all},
    parallel,
    scalars::decode_scalars,
};

const CHALLENGE_WIDTH: usize = 4;

pub(crate) struct Verifier<K> {
    relation: Relation,
    lanes: Tables<K>,
    /// For ciphertexts too few to fill a pack.
    single: Tables<Fp>,
}

impl<K: Kernel> Verifier<K> {
    pub fn new(relation: Relation) -> Self {
        Self { lanes: Tables::new(&relation), single: Tables::new(&relation), relation }
    }

    pub fn warm_up(&self) {
        self.lanes.in_g1.iter().for_each(WideBase::warm_up);
        self.lanes.in_g2.iter().for_each(WideBase::warm_up);
    }

    pub fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        let verdicts = parallel::map_packs::<K, _, _>(
            ciphertexts,
            |pack| self.lanes.verify(&self.relation, pack),
            |single| self.single.verify(&self.relation, single),
        );
        verdicts.into_iter().map(|verdict| verdict.map(Ciphertext::new)).collect()
    }

    /// The witnesses of each ciphertext, if every seed is right.
    pub(super) fn witnesses(&self, batch: &Batch, seeds: &[Seed]) -> Option<Vec<Vec<Scalar>>> {
        let claims: Vec<_> = Verified::all_of(batch).zip(seeds).collect();
        let witnesses = parallel::map_packs::<K, _, _>(
            &claims,
            |pack| self.lanes.witnesses(&self.relation, pack),
            |single| self.single.witnesses(&self.relation, single),
        );
        witnesses.into_iter().collect()
    }
}

/// The multiples of the fixed bases. Each method takes up to `K::LANES` ciphertexts.
struct Tables<K> {
    in_g1: Vec<Base<K, Fp>>,
    in_g2: Vec<Base<Fp2<K>, Fp2<Fp>>>,
}

type Base<F, S> = WideBase<Point<F>, Point<S>>;

/// A ciphertext whose fields are in range. Its points of G2 are added as they are decoded.
struct Parsed<'a> {
    label: &'a [u8],
    fields: Fields<'a>,
    responses: Vec<Scalar>,
    in_g2: Vec<Affine<Fp2<Fp>>>,
}

impl<K: Kernel> Tables<K> {
    fn new(relation: &Relation) -> Self {
        Self {
            in_g1: relation.in_g1.fixed.iter().map(|base| WideBase::new(base.to_point())).collect(),
            in_g2: relation.in_g2.fixed.iter().map(|base| WideBase::new(base.to_point())).collect(),
        }
    }

    fn verify(
        &self,
        relation: &Relation,
        ciphertexts: &[Labelled],
    ) -> Vec<Result<Verified, InvalidCiphertext>> {
        let mut parsed: Vec<_> = ciphertexts.iter().map(|sealed| parse(relation, sealed)).collect();
        for number in 0..relation.in_g2.sums.len() {
            let encodings: Vec<_> =
                parsed.iter().flatten().map(|p| p.fields.in_g2[number]).collect();
            let lanes = parsed.iter_mut().filter(|parsed| parsed.is_ok());
            for (lane, point) in lanes.zip(decode_g2::<K>(&encodings)) {
                match (usable_in_g2(point), &mut *lane) {
                    (Ok(point), Ok(parsed)) => parsed.in_g2.push(point),
                    (Err(fault), _) => *lane = Err(fault),
                    (Ok(_), Err(_)) => {}
                }
            }
        }
        let lanes: Vec<&Parsed> = parsed.iter().flatten().collect();
        let mut verdicts = self.check_proofs(relation, &lanes).into_iter();
        let verdict = |parsed: &Result<_, _>| match parsed {
            Ok(_) => verdicts.next().expect("each lane has a verdict"),
            Err(fault) => Err(*fault),
        };
        parsed.iter().map(verdict).collect()
    }

    fn check_proofs(
        &self,
        relation: &Relation,
        lanes: &[&Parsed],
    ) -> Vec<Result<Verified, InvalidCiphertext>> {
        if lanes.is_empty() {
            return Vec::new();
        }
        let responses = lanes.iter().map(|lane| (&lane.fields.header, &lane.responses));
        let responses: Vec<_> =
            responses.map(|(header, scalars)| Assignment { header, scalars }).collect();
        let digits: [Vec<Exponent>; Challenge::DIGITS] = array::from_fn(|place| {
            lanes.iter().map(|lane| lane.fields.challenge.digit(place).into()).collect()
        });

        let (mut points, mut in_g1, mut in_g2) = (Vec::new(), Vec::new(), Vec::new());
        for (number, sum) in relation.in_g1.sums.iter().enumerate() {
            let encodings: Vec<_> = lanes.iter().map(|lane| lane.fields.in_g1[number]).collect();
            let decoded = decode_g1::<K>(&encodings);
            let image = image(&relation.in_g1, &self.in_g1, sum, &responses);
            in_g1.push(image.plus(&challenged(&decoded.packed, &decoded.times_x, &digits)));
            points.push(decoded.points);
        }
        for (number, sum) in relation.in_g2.sums.iter().enumerate() {
            let point = packed(lanes.iter().map(|lane| lane.in_g2[number]));
            let image = image(&relation.in_g2, &self.in_g2, sum, &responses);
            in_g2.push(image.plus(&challenged(&point, &point.rotated(1), &digits)));
        }
        let in_g1: Vec<Affine<Fp>> = normalized(&in_g1);
        let in_g2: Vec<Affine<Fp2<Fp>>> = normalized(&in_g2);

        let verdict = |(lane, Parsed { label, fields, .. }): (usize, &&Parsed)| {
            let points = points.iter().map(|lanes| usable_point(lanes[lane]));
            let points = points.collect::<Result<_, _>>()?;
            let in_g1 = in_g1.iter().skip(lane).step_by(K::LANES).flat_map(|p| p.to_bytes());
            let in_g2 = in_g2.iter().skip(lane).step_by(K::LANES).map(G2Affine::from);
            let commitments: Vec<u8> = in_g1.chain(in_g2.flat_map(|p| p.to_compressed())).collect();
            let binding = Binding::new(relation, label);
            if binding.challenge(fields.statement, &commitments, fields.payload) != fields.challenge
            {
                return Err(InvalidCiphertext::Proof);
            }
            let (header, in_g2) = (fields.header.clone(), lanes[lane].in_g2.clone());
            Ok(Verified { header, in_g1: points, in_g2, binding, payload: fields.payload.into() })
        };
        lanes.iter().enumerate().map(verdict).collect()
    }

    fn witnesses(
        &self,
        relation: &Relation,
        claims: &[(&Verified, &Seed)],
    ) -> Vec<Option<Vec<Scalar>>> {
        let witnesses: Vec<_> =
            claims.iter().map(|(sealed, seed)| sealed.binding.witnesses(relation, seed)).collect();
        let lanes = claims.iter().zip(&witnesses);
        let lanes: Vec<_> = lanes
            .map(|((sealed, _), scalars)| Assignment { header: &sealed.header, scalars })
            .collect();
        let right = matching_lanes(&relation.in_g1, &self.in_g1, &lanes, |number| {
            packed(claims.iter().map(|(sealed, _)| sealed.in_g1[number]))
        }) & matching_lanes(&relation.in_g2, &self.in_g2, &lanes, |number| {
            packed(claims.iter().map(|(sealed, _)| sealed.in_g2[number]))
        });
        let lanes = witnesses.into_iter().enumerate();
        lanes.map(|(lane, witnesses)| (right >> lane & 1 == 1).then_some(witnesses)).collect()
    }
}

fn packed<F: Field, S: Field<Kernel = Fp>>(points: impl Iterator<Item = Affine<S>>) -> Point<F> {
    pack::<Affine<F>, _>(&points.collect::<Vec<_>>()).to_point()
}

fn normalized<F: Field, S: Field<Kernel = Fp>>(packs: &[Point<F>]) -> Vec<Affine<S>> {
    if packs.is_empty() { Vec::new() } else { unpack_all(&Point::to_affine_all(packs)) }
}

fn image<F: Field, S: Field<Kernel = Fp>>(
    equations: &Equations<S>,
    tables: &[Base<F, S>],
    sum: &[Term],
    lanes: &[Assignment],
) -> Point<F>
where
    Point<F>: Rotate,
{
    equations.image(sum, lanes, |base, scalars| tables[base].times_vartime(scalars))
}

/// The lanes whose assignment maps to their points. The proof ties the points that have other
/// than fixed bases to the rest, so those are not computed.
fn matching_lanes<F: Field, S: Field<Kernel = Fp>>(
    equations: &Equations<S>,
    tables: &[Base<F, S>],
    lanes: &[Assignment],
    point: impl Fn(usize) -> Point<F>,
) -> LaneMask
where
    Point<F>: Rotate,
{
    let is_fixed = |sum: &[Term]| sum.iter().all(|term| matches!(term, Term::Fixed { .. }));
    let sums = equations.sums.iter().enumerate().filter(|(_, sum)| is_fixed(sum));
    sums.fold(LaneMask::MAX, |right, (number, sum)| {
        right & image(equations, tables, sum, lanes).equal_lanes(&point(number))
    })
}

/// Each lane's point times its challenge.
fn challenged<G: Rotate + Packed>(point: &G, times_x: &G, digits: &[Vec<Exponent>]) -> G {
    let multiples = Multiples::with_endomorphism(point, times_x, CHALLENGE_WIDTH);
    let terms: Vec<_> = multiples.iter().zip(digits.iter().map(Vec::as_slice)).collect();
    weighted_sum(&terms, u32::BITS as usize)
}

fn parse<'a>(relation: &Relation, sealed: &'a Labelled) -> Result<Parsed<'a>, InvalidCiphertext> {
    use InvalidCiphertext::Malformed;

    let fields = Fields::split(relation, &sealed.bytes).ok_or(Malformed("it is too short"))?;
    if fields.header.indices.iter().any(|&index| index >= relation.domain) {
        return Err(Malformed("its index is outside the domain"));
    }
    let responses =
        decode_scalars(fields.responses).ok_or(Malformed("its proof is out of range"))?;
    Ok(Parsed { label: &sealed.label, fields, responses, in_g2: Vec::new() })
}

fn usable_in_g2(point: Option<G2Affine>) -> Result<Affine<Fp2<Fp>>, InvalidCiphertext> {
    Err(InvalidCiphertext::Malformed(match point {
        None => "its point is not in G2",
        Some(point) if point.is_identity().into() => IDENTITY,
        Some(point) => return Ok(Affine::from(&point)),
    }))
}

const IDENTITY: &str = "its point is the identity";

fn usable_point(point: Result<Affine<Fp>, BadPoint>) -> Result<Affine<Fp>, InvalidCiphertext> {
    Err(InvalidCiphertext::Malformed(match point {
        Ok(point) if point.identity_lanes() == 0 => return Ok(point),
        Ok(_) => IDENTITY,
        Err(BadPoint::Encoding) => "its point is badly encoded",
        Err(BadPoint::OffCurve) => "its point is not on the curve",
        Err(BadPoint::OutsideSubgroup) => "its point is outside the prime-order subgroup",
    }))
}
