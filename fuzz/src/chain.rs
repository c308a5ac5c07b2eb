//! A chain of four validators on which every signature passes, so that inputs reach what is behind.

use std::sync::{Arc, LazyLock};

use rand::{SeedableRng, rngs::StdRng};
use sotto_consensus::Committee;
use sotto_crypto::BatchTime;
use sotto_ledger::{
    Action, Address, Allocation, Amount, Envelope, Genesis, Ledger, Parameters, Terms, Validator,
};
use sotto_replica::{Chain, Command, Identity, Record, Recovered, Replica};
use sotto_types::{
    Nonce, PublicKey, Signature, Signer, Statement, Timestamp, ValidatorId, Verifier, Weight,
};

pub static BTX: LazyLock<Fixture> = LazyLock::new(Fixture::new);

const SENDER: Blank = Blank(9);

pub struct Fixture {
    pub genesis: Genesis,
    pub chain: Arc<Chain>,
    pub validators: Vec<Identity>,
    pub action: Action,
    pub envelopes: Vec<Envelope>,
}

struct Blank(u8);

impl Signer for Blank {
    fn public_key(&self) -> PublicKey {
        PublicKey([self.0; 32])
    }

    fn sign(&self, _: &Statement) -> Signature {
        Signature::default()
    }
}

impl Verifier for Blank {
    fn verify(&self, _: &PublicKey, _: &Statement, _: &Signature) -> bool {
        true
    }
}

impl Fixture {
    fn new() -> Self {
        let rng = &mut StdRng::seed_from_u64(1);
        let members = (0..4).map(|id| (Blank(id).public_key(), Weight(1)));
        let funded =
            |address| Allocation { address, balance: Amount::tokens(9), gold: Amount::tokens(9) };
        let (genesis, dealt) = Genesis::deal(
            Timestamp(0),
            "btx".parse().unwrap(),
            Parameters { max_block_envelopes: 2, ..Parameters::default() },
            members.clone().map(|(key, weight)| Validator { key, weight }).collect(),
            [Address(SENDER.public_key()), Address::POOL].map(funded).into(),
            rng,
        )
        .unwrap();
        let spec = &genesis.chain;
        let mut chain = Chain::new(spec, spec.decryptor(&dealt.decryption_key).unwrap()).unwrap();
        chain.rules.verifier = Arc::new(Blank(0));
        chain.committee = Arc::new(Committee::new(spec.id(), members, Arc::new(Blank(0))).unwrap());
        let identity = |(id, secret)| chain.identity(Arc::new(Blank(id)), secret).unwrap();
        let validators = (0..).zip(&dealt.secret_keys).map(identity).collect();

        let action = Action::Transfer {
            to: Address(Blank(8).public_key()),
            amount: Amount(5),
            memo: "rent".parse().unwrap(),
        };
        let seal = |nonce| {
            let terms =
                Terms { nonce: Nonce(nonce), fee: Amount(1000), expiry: Timestamp(60_000_000) };
            spec.sealer().unwrap().seal(&SENDER, terms, &action, BatchTime::default(), rng)
        };
        let envelopes = (0..2).map(seal).collect();
        Self { genesis, chain: Arc::new(chain), validators, action, envelopes }
    }

    pub fn replica(&self, id: ValidatorId, journal: Vec<Record>) -> (Replica, Vec<Command>) {
        let (ledger, tip) = (Ledger::new(&self.genesis.accounts), self.chain.genesis.clone());
        let identity = self.validators.get(id.index()).cloned();
        Replica::start(
            self.chain.clone(),
            identity,
            Recovered { ledger, tip, journal },
            Timestamp(0),
        )
    }
}
