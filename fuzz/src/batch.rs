//! One `btx` batch, at each stage of being opened.

use std::sync::LazyLock;

use sotto_crypto::{
    Batch, BatchTime, Cancel, CombineError, Context, Decryptor, Opened, Precomputed, Share,
};
use sotto_types::ValidatorId;

use crate::BTX;

pub static BATCH: LazyLock<SealedBatch> = LazyLock::new(SealedBatch::new);

pub struct SealedBatch {
    pub decryptor: &'static dyn Decryptor,
    pub batch: Batch,
    /// Just a quorum.
    pub shares: Vec<(ValidatorId, Share)>,
    precomputed: Precomputed,
}

impl SealedBatch {
    fn new() -> Self {
        let (rules, decryptor) = (&BTX.chain.rules, &*BTX.chain.rules.decryptor);
        let checked = rules.check(&BTX.envelopes).into_iter();
        let ciphertexts = checked.map(|one| one.unwrap().verified_ciphertext().clone()).collect();
        let batch = Batch { context: Context::default(), time: BatchTime::default(), ciphertexts };
        let shares = BTX.validators[..3].iter().map(|v| (v.id, v.sharer.share(&batch))).collect();
        let precomputed = decryptor.precompute(&batch, &Cancel::default()).unwrap();
        Self { decryptor, batch, shares, precomputed }
    }

    pub fn open(&self, shares: &[(ValidatorId, Share)]) -> Result<Opened, CombineError> {
        let key = self.decryptor.combine(&self.batch, &self.precomputed, shares)?;
        Ok(self.decryptor.open(&self.batch, &self.precomputed, &key))
    }

    pub fn assert_right(&self, opened: &Opened) {
        assert_eq!(opened.plaintexts, vec![Some(BTX.action.to_plaintext()); BTX.envelopes.len()]);
    }
}
