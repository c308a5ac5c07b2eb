//! Funds a new key from a testnet's faucet, sends a sealed transfer, and prints its receipt.
//!
//! ```sh
//! cargo run -p sotto-client --example transfer -- [URL] [CHAIN_ID]
//! ```

use std::{env, time::Duration};

use anyhow::{Context, ensure};
use sotto_api::{Transaction, TxStatus};
use sotto_client::{Client, DEFAULT_PORT, Rpc};
use sotto_ledger::{Action, Address, Terms};
use sotto_types::{ChainId, Signer, SigningKey, Timestamp, TxId};
use tokio::time::{sleep, timeout};

const LIFETIME: Duration = Duration::from_secs(60);

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = env::args().skip(1);
    let rpc = args.next().map_or(Ok(Rpc::local(DEFAULT_PORT)), |url| url.parse());
    let node = Client::new(rpc.map_err(anyhow::Error::msg)?)?;

    // The spec holds the encryption key, and its hash is the chain id. Without this check, a node
    // could hand out a key of its own and read the transfer.
    let spec = node.chain().await?.spec;
    if let Some(expected) = args.next() {
        ensure!(spec.id() == expected.parse::<ChainId>()?, "the node serves another chain");
    }
    let sealer = spec.sealer()?;

    let key = SigningKey::generate(&mut rand::rng());
    let sender = Address(key.public_key());
    receipt(&node, node.faucet(sender).await?.id).await?;

    let to = Address(SigningKey::generate(&mut rand::rng()).public_key());
    let action = Action::Transfer { to, amount: "1.5".parse()?, memo: "lunch".parse()? };
    let nonce = node.account(sender).await?.next_nonce;
    let status = node.status().await?;
    let time = status.sealing_time(Timestamp::now());
    let expiry = (status.committed_time + LIFETIME).min(sealer.encryptor.expiry(time));
    let terms = Terms { nonce, fee: spec.parameters.min_fee, expiry };

    // The terms are public. The action is not, until its block is committed.
    let envelope = sealer.seal(&key, terms, &action, time, &mut rand::rng());
    node.submit(&envelope).await?;
    let Transaction { id, action, .. } = receipt(&node, envelope.id()).await?;
    println!("{id} did {}", serde_json::to_string(&action)?);
    Ok(())
}

async fn receipt(node: &Client, id: TxId) -> anyhow::Result<Transaction> {
    let poll = async {
        loop {
            let transaction = node.transaction(id).await?.context("the node has lost it")?;
            match transaction.status {
                TxStatus::Pending | TxStatus::Committed => sleep(Duration::from_millis(50)).await,
                TxStatus::Executed => return Ok(transaction),
                other => anyhow::bail!("the status of {id} is {other}"),
            }
        }
    };
    timeout(LIFETIME, poll).await.context("no receipt came in time")?
}
