//! The accounts that the load comes from.

use std::{sync::Arc, time::Duration};

use rayon::prelude::*;
use sotto_crypto::BatchTime;
use sotto_ledger::{Action, Address, Allocation, Amount, ChainSpec, Envelope, Sealer, Terms};
use sotto_types::{Digest, Nonce, Signer, SigningKey, Timestamp};

use super::{Clock, Crowd};

/// A leader skips senders who have envelopes in unexecuted blocks, so load needs many.
pub const MAX_SENDERS: u64 = 10_000;
const OPENING_BALANCE: Amount = Amount::tokens(1_000_000);
/// Within the hour that mempools allow, and enough to seal the largest load and then send it.
const LIFETIME: Duration = Duration::from_secs(3500);

pub struct Senders(pub Vec<Arc<dyn Signer>>);

/// Seals the senders' transfers for one chain.
#[derive(Clone)]
pub struct Transfers {
    senders: Arc<Senders>,
    sealer: Sealer,
    fee: Amount,
    clock: Clock,
    payees: Option<Crowd>,
}

impl Senders {
    /// One for each of `transactions`, up to the limit.
    pub fn generate(transactions: u64) -> Self {
        Self::from_seed(Digest(rand::random()), transactions)
    }

    /// As [`Senders::generate`], but anyone who knows `seed` can make the keys again.
    pub fn from_seed(seed: Digest, transactions: u64) -> Self {
        let secret = |sender: u64| Digest::of("sotto bench sender", &(seed, sender)).0;
        let key = |sender| Arc::new(SigningKey::from_seed(&secret(sender))) as Arc<dyn Signer>;
        Self((0..transactions.clamp(1, MAX_SENDERS)).into_par_iter().map(key).collect())
    }

    pub fn allocations(&self) -> Vec<Allocation> {
        let address = (0..self.0.len()).map(|sender| self.address(sender));
        address.map(|address| Allocation::new(address, OPENING_BALANCE)).collect()
    }

    pub fn transfers(self, spec: &ChainSpec) -> anyhow::Result<Transfers> {
        Ok(Transfers::new(self, spec.sealer()?, spec.parameters.min_fee, Clock::LOCAL))
    }

    fn address(&self, sender: usize) -> Address {
        Address(self.0[sender % self.0.len()].public_key())
    }
}

impl Transfers {
    /// What each transfer of the load moves.
    pub const AMOUNT: Amount = Amount(1);

    /// `clock` is the chain's.
    pub fn new(senders: Senders, sealer: Sealer, fee: Amount, clock: Clock) -> Self {
        Self { senders: senders.into(), sealer, fee, clock, payees: None }
    }

    /// Makes [`Transfers::seal`] pay any of `crowd`, so that the load reaches all over the state.
    #[must_use]
    pub fn paying(self, crowd: Crowd) -> Self {
        Self { payees: Some(crowd), ..self }
    }

    pub fn address(&self, sender: usize) -> Address {
        self.senders.address(sender)
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    #[must_use]
    pub fn without_first(&self, count: usize) -> Self {
        Self { senders: Senders(self.senders.0[count..].into()).into(), ..self.clone() }
    }

    pub fn senders(&self) -> usize {
        self.senders.0.len()
    }

    /// Whether the scheme's own expiry comes too soon for sealing beforehand.
    pub fn are_perishable(&self) -> bool {
        let now = self.clock.now();
        self.sealer.encryptor.expiry(batch_time(now)) < now + LIFETIME
    }

    /// Unless there is a crowd to pay, each sender pays the next, so the state does not grow.
    pub fn seal(&self, sender: usize, nonce: Nonce, chain_time: Timestamp) -> Envelope {
        let to = self.payees.map_or_else(|| self.address(sender + 1), Crowd::anyone);
        self.pay(sender, nonce, (to, Self::AMOUNT), chain_time)
    }

    pub fn pay(
        &self,
        sender: usize,
        nonce: Nonce,
        (to, amount): (Address, Amount),
        chain_time: Timestamp,
    ) -> Envelope {
        let action = Action::Transfer { to, amount, memo: Default::default() };
        let time = batch_time(chain_time);
        let expiry = self.sealer.encryptor.expiry(time).min(chain_time + LIFETIME);
        let terms = Terms { nonce, fee: self.fee, expiry };
        self.sealer.seal(&*self.senders.0[sender], terms, &action, time, &mut rand::rng())
    }
}

/// Only the rules of a batch look at `last_batch`; sealing does not.
fn batch_time(block: Timestamp) -> BatchTime {
    BatchTime { block, ..Default::default() }
}
