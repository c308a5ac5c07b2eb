//! The validators of one chain.

use std::sync::Arc;

use sotto_types::{
    ChainId, PublicKey, Signature, Statement, ValidatorId, Verifier, Weight, Weights, WeightsError,
};

use crate::leader;

pub struct Committee {
    chain: ChainId,
    keys: Vec<PublicKey>,
    weights: Weights,
    verifier: Arc<dyn Verifier>,
    pub(crate) rota: Vec<ValidatorId>,
}

impl Committee {
    pub fn new(
        chain: ChainId,
        members: impl IntoIterator<Item = (PublicKey, Weight)>,
        verifier: Arc<dyn Verifier>,
    ) -> Result<Self, WeightsError> {
        let (keys, weights) = members.into_iter().unzip();
        let weights = Weights::new(weights)?;
        Ok(Self { chain, keys, rota: leader::rota(&weights), weights, verifier })
    }

    pub fn chain(&self) -> ChainId {
        self.chain
    }

    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// The validator who has this key, if any.
    pub fn find(&self, key: &PublicKey) -> Option<ValidatorId> {
        self.weights.iter().map(|(id, _)| id).find(|id| self.keys[id.index()] == *key)
    }

    /// False for a signer outside the committee.
    pub fn verify(
        &self,
        signer: ValidatorId,
        statement: &Statement,
        signature: &Signature,
    ) -> bool {
        let key = self.keys.get(signer.index());
        key.is_some_and(|key| self.verifier.verify(key, statement, signature))
    }
}
