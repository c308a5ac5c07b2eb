//! Asking one node how it is.

use std::time::Duration;

use sotto_api::Status;
use sotto_client::{Client, ClientError, Exit, Rpc};
use sotto_server::home::HostPort;
use sotto_types::Timestamp;
use tokio::{net::TcpStream, time::timeout};

use crate::RosterNode;

/// Either part is `None` if the roster gives no address for it.
pub struct Probe {
    pub api: Option<Result<Answer, ClientError>>,
    pub peer_port: Option<Result<(), String>>,
}

pub struct Answer {
    pub status: Status,
    /// The least by which the node's clock can be ahead of this machine's. Behind is negative.
    pub skew_ms: i64,
}

pub async fn probe(node: &RosterNode, patience: Duration) -> anyhow::Result<Probe> {
    let rpc = node.rpc.as_deref().map(str::parse::<Rpc>).transpose();
    let client = rpc.map_err(|error| Exit::Usage.because(error))?.map(Client::new).transpose()?;
    let (api, peer_port) =
        tokio::join!(async { Some(ask(client.as_ref()?, patience).await) }, async {
            Some(knock(node.peer.as_ref()?, patience).await)
        },);
    Ok(Probe { api, peer_port })
}

async fn ask(client: &Client, patience: Duration) -> Result<Answer, ClientError> {
    let asked = Timestamp::now();
    let status = timeout(patience, client.status()).await;
    let status = status.map_err(|_| ClientError::TimedOut { rpc: client.rpc().clone() })??;
    // A true clock reads between the question and the answer, however slow the link is.
    let (ahead, behind) = (status.time.since(Timestamp::now()), asked.since(status.time));
    Ok(Answer { skew_ms: ahead.as_millis() as i64 - behind.as_millis() as i64, status })
}

async fn knock(address: &HostPort, patience: Duration) -> Result<(), String> {
    match timeout(patience, TcpStream::connect(address.as_str())).await {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(error)) => Err(format!("its peer port {address} is closed: {error}")),
        Err(_) => {
            Err(format!("its peer port {address} does not answer: is a firewall in the way?"))
        }
    }
}
