//! The adversary's view: every share ever sent, and the corrupt validators' keys.
//!
//! Whenever shares of quorum weight exist for one list of ciphertexts, from whichever blocks, it
//! really tries to combine them, with the chain's own backend.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use sotto_consensus::{Block, BlockRef};
use sotto_crypto::{Batch, BatchTime, Cancel, Context};
use sotto_replica::{Chain, Identity};
use sotto_types::Digest;

use super::Seen;
use crate::{Cast, Role};

pub(super) struct Eavesdropper {
    chain: Arc<Chain>,
    corrupt: Vec<Identity>,
    /// The blocks that have had a share, by the hash of their payload.
    by_payload: BTreeMap<Digest, BTreeSet<BlockRef>>,
    /// The payloads that have been read. A second way to read one tells nothing new.
    read: BTreeSet<Digest>,
    /// The blocks through which they were, until those are seen committed.
    pub opened: Vec<Arc<Block>>,
}

impl Eavesdropper {
    pub fn new(cast: &Cast, roles: &[Role]) -> Self {
        let corrupt = cast.identities.iter().filter(|keys| !roles[keys.id.index()].is_correct());
        Self {
            chain: cast.chain.clone(),
            corrupt: corrupt.cloned().collect(),
            by_payload: BTreeMap::new(),
            read: BTreeSet::new(),
            opened: Vec::new(),
        }
    }

    pub fn try_to_open(&mut self, block: BlockRef, seen: &Seen) {
        let Some(block) = seen.blocks.get(&block) else { return };
        let payload = block.header().payload_hash;
        if self.read.contains(&payload) {
            return;
        }
        let alike = self.by_payload.entry(payload).or_default();
        alike.insert(block.reference());
        // The block's own shares come last, so that they take the place of the others.
        let sources = alike.iter().copied().chain([block.reference()]);
        let mut shares = BTreeMap::new();
        shares.extend(
            sources.flat_map(|source| &seen.shares[&source]).map(|(id, s)| (*id, s.share.clone())),
        );

        let weights = self.chain.committee.weights();
        let holders: BTreeSet<_> =
            shares.keys().chain(self.corrupt.iter().map(|keys| &keys.id)).collect();
        if weights.sum(holders.into_iter().copied()) < weights.quorum() {
            return;
        }
        let Some(batch) = self.batch(block) else { return };
        shares.extend(self.corrupt.iter().map(|keys| (keys.id, keys.sharer.share(&batch))));
        let decryptor = &self.chain.rules.decryptor;
        let Some(precomputed) = decryptor.precompute(&batch, &Cancel::default()) else { return };
        if decryptor.combine(&batch, &precomputed, &Vec::from_iter(shares)).is_ok() {
            self.read.insert(payload);
            self.opened.push(block.clone());
        }
    }

    fn batch(&self, block: &Block) -> Option<Batch> {
        let (rules, header) = (&self.chain.rules, block.header());
        let parsed = block.payload().iter().map(|bytes| rules.parse(bytes.clone()).ok());
        let checked = rules.check(&parsed.collect::<Option<Vec<_>>>()?).into_iter();
        let ciphertexts =
            checked.map(|envelope| Some(envelope.ok()?.verified_ciphertext().clone()));
        Some(Batch {
            context: Context { chain: rules.chain, block: block.id() },
            time: BatchTime { block: header.time, last_batch: header.last_payload_time },
            ciphertexts: ciphertexts.collect::<Option<_>>()?,
        })
    }
}
