//! Makes executed blocks with no cryptography: storage does not look at signatures.

use std::sync::Arc;

use sotto_consensus::{Block, CommitProof, CommitRule, Committee, FinalBlock};
use sotto_crypto::Opening;
use sotto_ledger::{
    Action, Address, Allocation, Amount, Changes, Content, Envelope, Genesis, Ledger, Memo,
    Parameters, Revealed, Validator,
};
use sotto_replica::{ArchivedBlock, Chain, ChainEntry, Timeline};
use sotto_types::{Blob, Digest, PublicKey, Timestamp, Weight};

pub struct ChainMaker {
    pub genesis: Genesis,
    pub ledger: Ledger,
    /// Transfers go to this many addresses in turn. Past the senders, each is a new account.
    pub recipients: u64,
    pub envelope_bytes: usize,
    committee: Arc<Committee>,
    tip: Arc<Block>,
    made: u64,
}

fn address(number: u64) -> Address {
    Address(PublicKey(Digest::of("account", &number).0))
}

impl ChainMaker {
    pub fn new(senders: u64) -> Self {
        let funded = |number| Allocation::new(address(number), Amount::tokens(1000));
        let (genesis, dealt) = Genesis::deal(
            Timestamp(1),
            "plaintext".parse().unwrap(),
            Parameters::default(),
            vec![Validator { key: PublicKey([1; 32]), weight: Weight(1) }],
            (0..senders).map(funded).collect(),
            &mut rand::rng(),
        )
        .unwrap();
        let decryptor = genesis.chain.decryptor(&dealt.decryption_key).unwrap();
        let Chain { committee, genesis: tip, .. } = Chain::new(&genesis.chain, decryptor).unwrap();
        let ledger = Ledger::new(&genesis.accounts);
        Self { genesis, ledger, recipients: u64::MAX, envelope_bytes: 8, committee, tip, made: 0 }
    }

    pub fn block(&mut self, transactions: usize) -> (ArchivedBlock, Changes) {
        let (payload, revealed) = (0..transactions).map(|_| self.transfer()).unzip();
        let round = self.tip.round().next();
        self.tip = Arc::new(self.tip.child(&self.committee, round, Timestamp(round.0), payload));
        let (receipts, changes) = self.ledger.execute(revealed);
        let proof = CommitProof {
            descendants: Vec::new(),
            rule: CommitRule::CommitVotes,
            signatures: Arc::default(),
        };
        let committed = FinalBlock { block: self.tip.clone(), proof };
        let entry = ChainEntry { committed, opening: Opening::default() };
        let (state_root, timeline) = (self.ledger.root(), Timeline::default());
        (
            ArchivedBlock {
                entry,
                receipts,
                state_root,
                path: None,
                sharers: Vec::new(),
                timeline,
            },
            changes,
        )
    }

    fn transfer(&mut self) -> (Blob, Revealed) {
        self.made += 1;
        let mut bytes = self.made.to_le_bytes().to_vec();
        bytes.resize(self.envelope_bytes, 0);
        let sender = address(self.made % self.genesis.accounts.len() as u64);
        let to = address(self.made.wrapping_mul(7919) % self.recipients);
        let content =
            Content::Action(Action::Transfer { to, amount: Amount(5), memo: Memo::default() });
        let (id, nonce) = (Envelope::id_of(&bytes), self.ledger.account(&sender).nonce);
        (bytes.into(), Revealed { id, sender, nonce, fee: Amount(1), content })
    }
}
