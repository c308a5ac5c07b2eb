//! The load: wallets that send, overspend, replace, let expire and sabotage.

use std::time::Duration;

use rand::RngExt;
use sotto_crypto::{BatchTime, Flaw};
use sotto_ledger::{Action, Amount, Content, Envelope, Memo, Terms};
use sotto_types::{Nonce, TxId};

use crate::{NodeIndex, Violation, World};

/// The last of them sends only the transfers that test for progress.
pub(crate) const WALLETS: usize = 7;
const PROBER: usize = WALLETS - 1;

impl World {
    /// The terms that a wallet would choose by asking `node`, if that is running.
    pub fn usual_terms(&self, node: NodeIndex, wallet: usize) -> Option<Terms> {
        Some(Terms {
            nonce: self.nodes[node].replica()?.account(&self.cast.address(wallet)).next_nonce,
            fee: self.cast.chain.rules.parameters.min_fee,
            expiry: self.now() + Duration::from_secs(60),
        })
    }

    /// Seals a transfer to the next wallet, and has the monitor expect it. With a `flaw` that the
    /// backend allows, the ciphertext has it.
    pub fn transfer(
        &mut self,
        wallet: usize,
        terms: Terms,
        amount: Amount,
        flaw: Option<Flaw>,
    ) -> Envelope {
        let to = self.cast.address((wallet + 1) % self.cast.wallets.len());
        let action = Action::Transfer { to, amount, memo: Memo::default() };
        let time = self.chain_time();
        let (cast, chain) = (&self.cast, self.cast.sealer.chain);
        let flawed = flaw.and_then(|flaw| {
            let (label, text) =
                (Envelope::label(chain, cast.address(wallet), terms), action.to_plaintext());
            cast.sealer.encryptor.encrypt_flawed(&label, &text, time, flaw, &mut self.rng)
        });
        let undecryptable = flawed.is_some() && flaw == Some(Flaw::Undecryptable);
        let envelope = match flawed {
            Some(ciphertext) => {
                Envelope::sign(chain, &*cast.wallets[wallet], terms, ciphertext.into())
            }
            None => cast.sealer.seal(&*cast.wallets[wallet], terms, &action, time, &mut self.rng),
        };
        let content = if undecryptable { Content::Undecryptable } else { Content::Action(action) };
        self.monitor.expect(envelope.id(), content);
        envelope
    }

    /// One random wallet sends a transfer to one random node; a saboteur, a block's worth.
    pub(crate) fn send_at_random(&mut self, saboteur: bool) -> Result<(), Violation> {
        let node = self.rng.random_range(0..self.nodes.len());
        let wallet = self.rng.random_range(0..PROBER);
        let Some(mut terms) = self.usual_terms(node, wallet) else { return Ok(()) };
        terms.fee.0 += self.rng.random_range(0..1000);
        let (mut amount, mut flaw, mut count) =
            (Amount(self.rng.random_range(0..50_000_000)), None, 1);
        match self.rng.random_range(0..24) {
            0 | 1 => terms.nonce = Nonce(terms.nonce.0.saturating_sub(1)),
            2 => terms.nonce = terms.nonce.next(),
            3 => terms.expiry = self.now() + Duration::from_millis(40),
            4 => amount = Amount(u64::MAX),
            5 => (amount, count) = (self.all_but(node, wallet, terms.fee), 3),
            6 | 7 if saboteur => flaw = Some(Flaw::FalseHint),
            8 | 9 if saboteur => flaw = Some(Flaw::Undecryptable),
            10 if saboteur => {
                terms.fee.0 *= 3;
                (flaw, count) = (
                    Some(Flaw::Undecryptable),
                    self.cast.chain.rules.parameters.max_block_envelopes,
                );
            }
            _ => {}
        }
        for _ in 0..count {
            let envelope = self.transfer(wallet, terms, amount, flaw);
            self.submit(node, &envelope)?;
            terms.nonce = terms.nonce.next();
        }
        Ok(())
    }

    /// Sends a small transfer that outbids the others to a random correct node.
    pub(crate) fn send_probe(&mut self) -> Result<Option<TxId>, Violation> {
        let node = self.rng.random_range(0..self.nodes.len());
        let terms = self.usual_terms(node, PROBER).filter(|_| self.nodes[node].role.is_correct());
        let Some(terms) = terms else { return Ok(None) };
        let envelope =
            self.transfer(PROBER, Terms { fee: Amount(10_000), ..terms }, Amount(1), None);
        self.submit(node, &envelope).map(|()| Some(envelope.id()))
    }

    fn all_but(&self, node: NodeIndex, wallet: usize, fee: Amount) -> Amount {
        let account = self.nodes[node].replica().map(|r| r.account(&self.cast.address(wallet)));
        account.and_then(|account| account.balance.checked_sub(fee)).unwrap_or_default()
    }

    /// By the running node that is furthest ahead.
    fn chain_time(&self) -> BatchTime {
        let replicas = self.nodes.iter().filter_map(|node| node.replica());
        let status = replicas.max_by_key(|replica| replica.committed_height()).map(|r| r.status());
        status.map_or_else(BatchTime::default, |status| BatchTime {
            block: status.committed_time,
            last_batch: status.last_batch_time,
        })
    }
}
