//! Encryption, in constant time.

use blstrs::{G2Affine, Scalar};
use ff::Field as _;
use rand::CryptoRng;
use sotto_types::Timestamp;
use zeroize::Zeroizing;

use super::{
    Equations, Header, Relation,
    ciphertext::{Binding, Seed},
    relation::Assignment,
};
use crate::{
    BatchTime, Encryptor, Flaw,
    curve::{Affine, FixedBase, Point, Rotate},
    kernel::{Field, Fp, Fp2},
    payload::Pad,
    scalars::{hash, hash_to_scalar},
};

/// A table of this width takes two milliseconds to build, so even one encryption can afford it.
pub(crate) const SECRET_WIDTH: usize = 5;

/// The part of encryption that is a scheme's own.
pub(crate) trait Encapsulation: Send + Sync {
    /// The pad of each index, or the only one. Constant-time in the witnesses, of which `points`
    /// are the image in G1.
    fn pads(&self, header: &Header, witnesses: &[Scalar], points: &[Affine<Fp>]) -> Vec<impl Pad>;

    /// The epoch for a ciphertext made at `time`, with its last moment.
    fn epoch(&self, _time: BatchTime) -> (u64, Timestamp) {
        (0, Timestamp::NEVER)
    }
}

pub(crate) struct Sender<E> {
    relation: Relation,
    in_g1: Vec<FixedBase<Point<Fp>>>,
    in_g2: Vec<FixedBase<Point<Fp2<Fp>>>>,
    scheme: E,
}

/// Where a sender departs from a plain encryption.
#[derive(Default)]
struct Wishes {
    index: Option<usize>,
    flaw: Option<Flaw>,
}

impl<E: Encapsulation> Sender<E> {
    pub fn new(relation: Relation, scheme: E) -> Self {
        Self { in_g1: tables(&relation.in_g1), in_g2: tables(&relation.in_g2), relation, scheme }
    }

    fn craft(
        &self,
        label: &[u8],
        plaintext: &[u8],
        time: BatchTime,
        Wishes { index, flaw }: Wishes,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u8> {
        let Relation { key, choices, domain, .. } = &self.relation;
        let random_index = |_| (rng.next_u64() % *domain as u64) as usize;
        let indices = match index {
            Some(index) => (0..*choices).map(|_| index % domain).collect(),
            None => (0..*choices).map(random_index).collect(),
        };
        let header = Header { epoch: self.scheme.epoch(time).0, indices };

        let mut entropy = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *entropy);
        // With all else hashed in, a generator that repeats itself still reuses no key or nonce.
        let parts = [&*entropy, &key[..], &header.encode(&self.relation), label, plaintext];
        let hedged = Zeroizing::new(hash("sotto seed", &parts));
        let seed: &Seed = &hedged.as_chunks().0[0];
        let mut witnesses =
            Zeroizing::new(Binding::new(&self.relation, label).witnesses(&self.relation, seed));
        if let Some(Flaw::ChosenKeys(factor)) = flaw {
            let magnitude = Scalar::from(u64::from(factor.unsigned_abs().get()));
            let step = if factor.is_negative() { -magnitude } else { magnitude };
            let mut next = Scalar::ZERO;
            witnesses.fill_with(|| {
                next += step;
                next
            });
        }

        let mut contents = Zeroizing::new([seed, plaintext].concat());
        if flaw == Some(Flaw::FalseHint) {
            contents[0] ^= 1;
        }
        self.seal(label, &header, &witnesses, &contents, flaw == Some(Flaw::Undecryptable))
    }

    /// The ciphertext of `contents`, which start with a seed.
    pub fn seal(
        &self,
        label: &[u8],
        header: &Header,
        witnesses: &[Scalar],
        contents: &[u8],
        spoil: bool,
    ) -> Vec<u8> {
        let binding = Binding::new(&self.relation, label);
        let (points, encoded) = self.image(header, witnesses);
        let statement = [header.encode(&self.relation), encoded].concat();

        let mut pads = self.scheme.pads(header, witnesses, &points);
        let key = binding.payload_key(&pads[0]);
        let links = pads[1..].iter().flat_map(|pad| binding.payload_key(pad).link_to(&key));
        let mut payload: Vec<u8> = links.collect();
        pads.iter_mut().for_each(Pad::wipe);
        let sealed_at = payload.len();
        payload.extend(key.seal(contents));
        payload[sealed_at] ^= u8::from(spoil);

        // Everything that the challenge covers goes into the nonces, with a secret.
        let secret = Zeroizing::new(witnesses[0].to_bytes_le());
        let nonce = |number: usize| {
            hash_to_scalar("sotto nonce", &[&*secret, &[number as u8], label, &statement, &payload])
        };
        let nonces: Zeroizing<Vec<_>> = Zeroizing::new((0..witnesses.len()).map(nonce).collect());
        let challenge = binding.challenge(&statement, &self.image(header, &nonces).1, &payload);
        let responses = challenge.responses(&nonces, witnesses);
        [&statement[..], &challenge.0, &responses, &payload].concat()
    }

    /// The points in G1 that `scalars` map to, and the encodings of those and the ones in G2.
    fn image(&self, header: &Header, scalars: &[Scalar]) -> (Vec<Affine<Fp>>, Vec<u8>) {
        let assignment = [Assignment { header, scalars }];
        let in_g1 = image(&self.relation.in_g1, &self.in_g1, &assignment);
        let in_g2 = image(&self.relation.in_g2, &self.in_g2, &assignment);
        let encoded = (in_g1.iter().flat_map(|point| point.to_bytes()))
            .chain(in_g2.iter().flat_map(|point| G2Affine::from(point).to_compressed()))
            .collect();
        (in_g1, encoded)
    }
}

fn tables<S: Field<Kernel = Fp>>(equations: &Equations<S>) -> Vec<FixedBase<Point<S>>> {
    equations.fixed.iter().map(|base| FixedBase::new(&base.to_point(), SECRET_WIDTH)).collect()
}

fn image<S: Field<Kernel = Fp>>(
    equations: &Equations<S>,
    tables: &[FixedBase<Point<S>>],
    assignment: &[Assignment; 1],
) -> Vec<Affine<S>>
where
    Point<S>: Rotate,
{
    if equations.sums.is_empty() {
        return Vec::new();
    }
    let times = |base: usize, scalars: &mut dyn Iterator<Item = Scalar>| {
        tables[base].times(&Zeroizing::new(scalars.sum()))
    };
    let points = equations.sums.iter().map(|sum| equations.image(sum, assignment, times));
    Point::to_affine_all(&points.collect::<Vec<_>>())
}

impl<E: Encapsulation> Encryptor for Sender<E> {
    fn encrypt(
        &self,
        label: &[u8],
        plaintext: &[u8],
        time: BatchTime,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u8> {
        self.craft(label, plaintext, time, Wishes::default(), rng)
    }

    fn encrypt_at(
        &self,
        label: &[u8],
        plaintext: &[u8],
        time: BatchTime,
        index: usize,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u8> {
        self.craft(label, plaintext, time, Wishes { index: Some(index), flaw: None }, rng)
    }

    fn encrypt_flawed(
        &self,
        label: &[u8],
        plaintext: &[u8],
        time: BatchTime,
        flaw: Flaw,
        rng: &mut dyn CryptoRng,
    ) -> Option<Vec<u8>> {
        Some(self.craft(label, plaintext, time, Wishes { index: None, flaw: Some(flaw) }, rng))
    }

    fn expiry(&self, time: BatchTime) -> Timestamp {
        self.scheme.epoch(time).1
    }
}
