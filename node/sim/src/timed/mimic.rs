//! Stand-ins that check nothing and cost nothing, but have a real scheme's sizes and batch rules.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use rand::{CryptoRng, SeedableRng, rngs::StdRng};
use sotto_crypto::{
    Batch, BatchKey, BatchRules, BatchTime, Cancel, Ciphertext, CombineError, Decryptor, Encryptor,
    InvalidCiphertext, InvalidOpening, Labelled, Opened, Opening, Precomputed, SecretKey,
    SetupError, Share, Sharer, Sharing,
};
use sotto_ledger::Parameters;
use sotto_types::{PublicKey, Signature, Statement, Timestamp, ValidatorId, Verifier};

use super::Costs;

/// The real backend, with keys for the committee and the block size.
#[derive(Clone)]
pub struct Scheme {
    pub encryptor: Arc<dyn Encryptor>,
    pub decryptor: Arc<dyn Decryptor>,
}

/// Accepts every signature, and counts them.
#[derive(Default)]
pub(super) struct CountingVerifier(AtomicU64);

/// A ciphertext is its plaintext and padding. Behind it stands a real ciphertext, its proxy, by
/// which the real scheme decides what may share a block and when it expires.
pub(super) struct Mimic {
    scheme: Scheme,
    costs: Arc<Costs>,
    block_size: usize,
    sealed: Mutex<Sealed>,
}

struct Sealed {
    by_label: HashMap<Vec<u8>, Ciphertext>,
    /// Proxies that never expire are used in turn.
    proxies: Vec<Ciphertext>,
    proxies_needed: usize,
    rng: StdRng,
}

struct Contents {
    plaintext: Vec<u8>,
    proxy: Ciphertext,
}

struct Holder {
    costs: Arc<Costs>,
    /// The longest share of this validator, and of the one whose shares were measured.
    longest: (usize, usize),
}

struct ProxyRules<'a>(Box<dyn BatchRules + 'a>);

impl CountingVerifier {
    pub fn take_count(&self) -> u64 {
        self.0.swap(0, Ordering::Relaxed)
    }
}

impl Verifier for CountingVerifier {
    fn verify(&self, _: &PublicKey, _: &Statement, _: &Signature) -> bool {
        self.0.fetch_add(1, Ordering::Relaxed);
        true
    }
}

impl Mimic {
    pub fn new(scheme: Scheme, costs: Arc<Costs>, parameters: Parameters, seed: u64) -> Self {
        let block_size = parameters.max_block_envelopes as usize;
        let sealed = Sealed {
            by_label: HashMap::new(),
            proxies: Vec::new(),
            // So many that two envelopes in the mempool seldom have the same.
            proxies_needed: (2 * block_size).max(512),
            rng: StdRng::seed_from_u64(seed),
        };
        Self { scheme, costs, block_size, sealed: Mutex::new(sealed) }
    }

    pub fn holder(&self, validator: ValidatorId) -> Arc<dyn Sharer> {
        let longest = (self.max_share_bytes(validator), self.max_share_bytes(ValidatorId(0)));
        Arc::new(Holder { costs: self.costs.clone(), longest })
    }

    fn sealed(&self) -> MutexGuard<'_, Sealed> {
        self.sealed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn proxy(&self, sealed: &mut Sealed, time: BatchTime) -> Ciphertext {
        if sealed.proxies.len() == sealed.proxies_needed {
            return sealed.proxies[sealed.by_label.len() % sealed.proxies_needed].clone();
        }
        let Scheme { encryptor, decryptor } = &self.scheme;
        let label = sealed.by_label.len().to_le_bytes();
        let bytes = encryptor.encrypt(&label, &label, time, &mut sealed.rng).into();
        let mut verdicts = decryptor.verify(&[Labelled { label: label[..].into(), bytes }]);
        let proxy = verdicts.remove(0).expect("a scheme accepts what it has encrypted");
        if decryptor.expiry(&proxy) == Timestamp::NEVER {
            let mut rules = decryptor.batch_rules(time);
            // Rules that take a block of copies do not tell ciphertexts apart.
            if sealed.proxies.is_empty() && (0..self.block_size).all(|_| rules.try_add(&proxy)) {
                sealed.proxies_needed = 1;
            }
            sealed.proxies.push(proxy.clone());
        }
        proxy
    }
}

impl Encryptor for Mimic {
    fn encrypt(
        &self,
        label: &[u8],
        text: &[u8],
        time: BatchTime,
        _: &mut dyn CryptoRng,
    ) -> Vec<u8> {
        let mut sealed = self.sealed();
        let contents = Contents { plaintext: text.into(), proxy: self.proxy(&mut sealed, time) };
        sealed.by_label.insert(label.into(), Ciphertext::new(contents));
        [text, &vec![0; self.costs.ciphertext_overhead_bytes]].concat()
    }

    fn expiry(&self, time: BatchTime) -> Timestamp {
        self.scheme.encryptor.expiry(time)
    }
}

impl Sharer for Holder {
    fn share(&self, batch: &Batch) -> Share {
        let (own, measured) = self.longest;
        let bytes = self.costs.share_bytes(batch.ciphertexts.len()) * own / measured.max(1);
        Share(vec![0; bytes.min(own)].into())
    }
}

impl BatchRules for ProxyRules<'_> {
    fn try_add(&mut self, ciphertext: &Ciphertext) -> bool {
        self.0.try_add(&ciphertext.get::<Contents>().proxy)
    }
}

impl Decryptor for Mimic {
    fn sharing(&self) -> Sharing {
        self.scheme.decryptor.sharing()
    }

    fn sharer(&self, validator: ValidatorId, _: &SecretKey) -> Result<Arc<dyn Sharer>, SetupError> {
        Ok(self.holder(validator))
    }

    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        let sealed = self.sealed();
        let known = ciphertexts.iter().map(|given| sealed.by_label.get(&given.label[..]));
        known.map(|ciphertext| ciphertext.cloned().ok_or(InvalidCiphertext::Proof)).collect()
    }

    fn expiry(&self, ciphertext: &Ciphertext) -> Timestamp {
        self.scheme.decryptor.expiry(&ciphertext.get::<Contents>().proxy)
    }

    fn batch_rules(&self, time: BatchTime) -> Box<dyn BatchRules + '_> {
        Box::new(ProxyRules(self.scheme.decryptor.batch_rules(time)))
    }

    fn rules_change_at(&self, time: BatchTime) -> Timestamp {
        self.scheme.decryptor.rules_change_at(time)
    }

    fn max_share_bytes(&self, validator: ValidatorId) -> usize {
        self.scheme.decryptor.max_share_bytes(validator)
    }

    fn precompute(&self, _: &Batch, _: &Cancel) -> Option<Precomputed> {
        Some(Precomputed::new(()))
    }

    /// The replica has counted the quorum, and no one here is corrupt.
    fn combine(
        &self,
        _: &Batch,
        _: &Precomputed,
        _: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError> {
        Ok(BatchKey::new(()))
    }

    fn open(&self, batch: &Batch, _: &Precomputed, _: &BatchKey) -> Opened {
        read(batch)
    }

    fn replay(&self, batch: &Batch, _: &Opening) -> Result<Opened, InvalidOpening> {
        Ok(read(batch))
    }
}

fn read(batch: &Batch) -> Opened {
    let plaintext = |sealed: &Ciphertext| Some(sealed.get::<Contents>().plaintext.clone());
    Opened {
        plaintexts: batch.ciphertexts.iter().map(plaintext).collect(),
        opening: Opening::default(),
    }
}
