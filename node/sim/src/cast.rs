//! The chain that a simulation runs, with every key.

use std::sync::Arc;

use rand::{RngExt, rngs::StdRng};
use sotto_consensus::{Block, Committee};
use sotto_crypto::{BackendSpec, Decryptor, SecretKey};
use sotto_ledger::{Address, Allocation, Amount, Genesis, Parameters, Rules, Sealer, Validator};
use sotto_replica::{Chain, Identity, Options};
use sotto_types::{ChainId, PublicKey, Signer, SigningKey, Timestamp, Weights};

use crate::stand_in;

const GENESIS_TIME: Timestamp = Timestamp(1_000_000_000_000_000);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cryptography {
    StandIn,
    /// Ed25519, and this backend.
    Real(BackendSpec),
}

pub struct Cast {
    pub chain: Arc<Chain>,
    pub identities: Vec<Identity>,
    pub sealer: Sealer,
    pub wallets: Vec<Arc<dyn Signer>>,
    pub opening_balances: Vec<Allocation>,
}

impl Cast {
    pub const OPENING_BALANCE: Amount = Amount::tokens(1000);
    /// Small blocks and short rounds, so that both fill and fail often.
    pub const PARAMETERS: Parameters = Parameters {
        max_block_envelopes: 8,
        block_interval_ms: 10,
        idle_interval_ms: 60,
        round_timeout_ms: 250,
        min_fee: Amount(1000),
    };

    /// # Panics
    /// If the backend cannot be set up for this committee and these parameters.
    pub fn new(
        weights: &Weights,
        parameters: Parameters,
        wallets: usize,
        cryptography: &Cryptography,
        rng: &mut StdRng,
    ) -> Self {
        let mut keys = |count| -> Vec<Arc<dyn Signer>> {
            let key = |_| match cryptography {
                Cryptography::StandIn => Arc::new(stand_in::Key(PublicKey(rng.random()))) as _,
                Cryptography::Real(_) => Arc::new(SigningKey::generate(rng)) as _,
            };
            (0..count).map(key).collect()
        };
        let (signers, wallets) = (keys(weights.validators()), keys(wallets));
        let validators = (signers.iter().zip(weights.iter()))
            .map(|(signer, (_, weight))| Validator { key: signer.public_key(), weight })
            .collect();
        let opening_balances: Vec<_> = (wallets.iter())
            .map(|key| Allocation::new(Address(key.public_key()), Self::OPENING_BALANCE))
            .collect();

        let (chain, sealer, secrets) = match cryptography {
            Cryptography::StandIn => stand_in_chain(weights, parameters, validators, rng),
            Cryptography::Real(backend) => {
                let accounts = opening_balances.clone();
                let (Genesis { chain: spec, .. }, dealt) = Genesis::deal(
                    GENESIS_TIME,
                    backend.clone(),
                    parameters,
                    validators,
                    accounts,
                    rng,
                )
                .expect("the backend fits the committee");
                let decryptor = spec.decryptor(&dealt.decryption_key).expect("it was just dealt");
                let chain = Chain::new(&spec, decryptor).expect("the genesis is valid");
                (chain, spec.sealer().expect("the genesis is valid"), dealt.secret_keys)
            }
        };
        let identities = (signers.into_iter().zip(&secrets))
            .map(|(signer, secret)| chain.identity(signer, secret).expect("they were just dealt"))
            .collect();
        Self { chain: Arc::new(chain), identities, sealer, wallets, opening_balances }
    }

    pub fn address(&self, wallet: usize) -> Address {
        self.opening_balances[wallet].address
    }
}

fn stand_in_chain(
    weights: &Weights,
    parameters: Parameters,
    validators: Vec<Validator>,
    rng: &mut StdRng,
) -> (Chain, Sealer, Vec<SecretKey>) {
    let (id, verifier) = (ChainId(rng.random()), Arc::new(stand_in::Signatures));
    let cipher = Arc::new(stand_in::Cipher(weights.clone()));
    let members = validators.iter().map(|validator| (validator.key, validator.weight));
    let committee = Committee::new(id, members, verifier.clone()).expect("the weights are valid");
    let decryptor: Arc<dyn Decryptor> = cipher.clone();
    let chain = Chain {
        rules: Rules { chain: id, parameters, verifier, decryptor },
        committee: Arc::new(committee),
        genesis: Arc::new(Block::genesis(id, GENESIS_TIME)),
        options: Options::default(),
    };
    let secrets = validators.iter().map(|_| SecretKey(Vec::new().into())).collect();
    (chain, Sealer { chain: id, encryptor: cipher }, secrets)
}
