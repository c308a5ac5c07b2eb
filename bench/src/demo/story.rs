//! Three people pay each other, and everything that the demo says about it is checked.

use std::time::Duration;

use anyhow::{Context, ensure};
use sotto_api::{Sealed, Transaction, TxStatus};
use sotto_client::{Client, output};
use sotto_crypto::BatchTime;
use sotto_deploy::ScratchChain;
use sotto_ledger::{Action, Address, Allocation, Amount, Content, Memo, Terms};
use sotto_types::{Height, Nonce, Signer, SigningKey, StateRoot, Timestamp, TxId, codec};
use tokio::time::{sleep, timeout};

const PEOPLE: [&str; 3] = ["alice", "bob", "carol"];
/// Each person pays the next.
const PAYMENTS: [(Amount, &str); 3] = [
    (Amount::tokens(250), "March rent"),
    (Amount(12_500_000), "concert ticket"),
    (Amount(99_990_000), "sealed bid, lot 7"),
];
const OPENING_BALANCE: Amount = Amount::tokens(1000);
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

pub struct Story {
    keys: [SigningKey; 3],
}

/// One transfer, as a node that was not its sender's serves it from its mempool.
pub struct Pending {
    id: TxId,
    sealed: Sealed,
}

pub struct Settled {
    pub receipts: String,
    pub balances: String,
    pub height: Height,
    pub root: StateRoot,
}

impl Story {
    pub fn new() -> Self {
        Self { keys: PEOPLE.map(|_| SigningKey::generate(&mut rand::rng())) }
    }

    pub fn accounts(&self) -> Vec<Allocation> {
        let allocation = |person| Allocation::new(self.address(person), OPENING_BALANCE);
        (0..PEOPLE.len()).map(allocation).collect()
    }

    /// Fails unless the mempool hides exactly as much as the chain's backend promises.
    pub async fn submit_and_observe(
        &self,
        chain: &mut ScratchChain,
    ) -> anyhow::Result<Vec<Pending>> {
        let sealer = chain.spec.sealer()?;
        let now = Timestamp::now();
        let terms = Terms {
            nonce: Nonce(0),
            fee: chain.spec.parameters.min_fee,
            expiry: now + 2 * PATIENCE,
        };
        let time = BatchTime { block: now, last_batch: now };
        let envelopes: Vec<_> = (self.keys.iter().enumerate())
            .map(|(person, key)| {
                sealer.seal(key, terms, &self.action(person), time, &mut rand::rng())
            })
            .collect();

        // Without a quorum nothing is committed, however long this machine takes to look.
        let (awake, paused) = chain.cluster.nodes.split_at(2);
        paused.iter().for_each(|node| node.pause());
        let mut pending = Vec::new();
        for envelope in &envelopes {
            awake[0].client.submit(envelope).await?;
        }
        for id in envelopes.iter().map(|envelope| envelope.id()) {
            let seen = until(async || {
                Ok(awake[1].client.mempool().await?.transactions.into_iter().find(|tx| tx.id == id))
            });
            let seen = seen.await.context("a transfer did not reach the observer's mempool")?;
            ensure!(seen.action.is_none(), "the mempool serves the action of {id}");
            pending.push(Pending { id, sealed: seen.envelope.context("it has no envelope")? });
        }
        paused.iter().for_each(|node| node.resume());

        let conceals = chain.spec.backend.backend().conceals();
        for (person, Pending { id, sealed }) in pending.iter().enumerate() {
            let (to, amount, memo) = self.payment(person);
            for secret in [&to.0.0[..], &codec::encode(&amount), memo.as_str().as_bytes()] {
                let shows = sealed.ciphertext.windows(secret.len()).any(|bytes| bytes == secret);
                ensure!(shows != conceals, "{id} does not hide what {} should", chain.spec.backend);
            }
            let size = pending[0].sealed.ciphertext.len();
            ensure!(sealed.ciphertext.len() == size, "the ciphertexts differ in size");
        }
        Ok(pending)
    }

    /// Fails unless every validator has the right receipts and balances, and the same state.
    pub async fn settle(
        &self,
        chain: &mut ScratchChain,
        pending: &[Pending],
    ) -> anyhow::Result<Settled> {
        let (mut receipts, mut balances) = (Vec::new(), Vec::new());
        for (person, Pending { id, sealed }) in pending.iter().enumerate() {
            let mut heights = Vec::new();
            for node in &chain.cluster.nodes {
                let receipt = receipt(&node.client, *id).await?;
                ensure!(
                    receipt.status == TxStatus::Executed
                        && receipt.action == Some(self.action(person)),
                    "{} has a wrong receipt: {receipt:?}",
                    node.name
                );
                heights.extend(receipt.height);
            }
            ensure!(heights.iter().all(|h| *h == heights[0]), "{id} is in blocks {heights:?}");
            let [from, what] = [PEOPLE[person].into(), self.describe(&self.action(person))];
            receipts.push([
                format!("{id:.8}…"),
                from,
                what,
                format!("executed in block {}", heights[0]),
            ]);

            let received = PAYMENTS[(person + PEOPLE.len() - 1) % PEOPLE.len()].0;
            balances
                .push(Amount(OPENING_BALANCE.0 + received.0 - PAYMENTS[person].0.0 - sealed.fee.0));
        }
        for node in &chain.cluster.nodes {
            for (person, &expected) in balances.iter().enumerate() {
                let found = node.client.account(self.address(person)).await?.balance;
                ensure!(
                    found == expected,
                    "{} gives {} {found}, not {expected}",
                    node.name,
                    PEOPLE[person]
                );
            }
        }
        let (height, root) = chain.cluster.common_root().await?;
        let balances: Vec<_> =
            PEOPLE.iter().zip(balances).map(|(name, has)| format!("{name} {has}")).collect();
        let balances = format!("Balances, from {OPENING_BALANCE} each: {}", balances.join(", "));
        Ok(Settled { receipts: output::table(receipts), balances, height, root })
    }

    pub fn describe_transfers(&self) -> String {
        let row =
            |(person, name): (usize, &str)| [name.into(), self.describe(&self.action(person))];
        output::table(PEOPLE.into_iter().enumerate().map(row))
    }

    /// Shows each action if its bytes can be read, and otherwise the bytes.
    pub fn describe_pending(&self, pending: &[Pending]) -> String {
        let rows = pending.iter().map(|Pending { id, sealed }| {
            let bytes = &sealed.ciphertext;
            let action = match Content::from_plaintext(Some(bytes)) {
                Content::Action(action) => self.describe(&action),
                _ => format!("{bytes:.28}… ({} bytes)", bytes.len()),
            };
            [format!("{id:.8}…"), self.name(sealed.sender), format!("fee {}", sealed.fee), action]
        });
        output::table(rows)
    }

    fn describe(&self, action: &Action) -> String {
        match action {
            Action::Transfer { to, amount, memo } => {
                format!("pays {:<5} {amount:>5}  {:?}", self.name(*to), memo.as_str())
            }
            Action::Swap { sell, amount, .. } => format!("sells {amount} {sell}"),
        }
    }

    fn action(&self, person: usize) -> Action {
        let (to, amount, memo) = self.payment(person);
        Action::Transfer { to, amount, memo }
    }

    fn payment(&self, person: usize) -> (Address, Amount, Memo) {
        let (amount, memo) = PAYMENTS[person];
        let memo = memo.parse().expect("the memos are short");
        (self.address((person + 1) % PEOPLE.len()), amount, memo)
    }

    fn address(&self, person: usize) -> Address {
        Address(self.keys[person].public_key())
    }

    fn name(&self, address: Address) -> String {
        let person = (0..PEOPLE.len()).find(|&person| self.address(person) == address);
        person.map_or(address.to_string(), |person| PEOPLE[person].into())
    }
}

async fn receipt(client: &Client, id: TxId) -> anyhow::Result<Transaction> {
    let receipt =
        until(async || Ok(client.transaction(id).await?.filter(|tx| tx.outcome.is_some())));
    receipt.await.with_context(|| format!("{} did not execute {id}", client.rpc()))
}

async fn until<T>(look: impl AsyncFn() -> anyhow::Result<Option<T>>) -> anyhow::Result<T> {
    let found = async {
        loop {
            match look().await? {
                Some(found) => return Ok(found),
                None => sleep(POLL).await,
            }
        }
    };
    timeout(PATIENCE, found).await?
}
