//! What the nodes' own Prometheus metrics tell.

use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sotto_client::Client;
use tokio::time::{sleep, timeout};

use super::statistics::round;

const SENT: &str = "sotto_network_sent_bytes_total";
const BUILDING: &str = "sotto_building_tables 1";

/// New validators build their tables in the background. Sharing one machine, they would fall
/// behind a heavy load meanwhile, and the backlog would be measured.
pub(super) async fn until_tables_are_built(clients: &[Client]) -> anyhow::Result<()> {
    let built = async {
        for client in clients {
            while client.text("metrics").await?.lines().any(|line| line == BUILDING) {
                sleep(Duration::from_millis(100)).await;
            }
        }
        Ok(())
    };
    let limit = Duration::from_secs(600);
    timeout(limit, built)
        .await
        .context("the validators took over ten minutes to build their tables")?
}

/// Bytes of messages, without the transport's own overhead.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// Proposals, votes and shares.
    pub consensus: f64,
    pub transactions: f64,
    pub sync: f64,
}

impl Traffic {
    pub const LANES: [&str; 3] = ["consensus", "transactions", "sync"];

    /// The sum over the nodes, unless one does not serve its metrics.
    pub async fn read(clients: &[Client]) -> Option<Self> {
        let pages = clients.iter().map(|client| client.text("metrics"));
        let pages = futures::future::try_join_all(pages).await.ok()?;
        let sum = |lane| {
            let series = format!("{SENT}{{lane=\"{lane}\"}} ");
            let lines = pages.iter().flat_map(|page| page.lines());
            lines.filter_map(|line| line.strip_prefix(&series)?.parse::<f64>().ok()).sum::<f64>()
        };
        Some(Self::LANES.map(sum).into())
    }

    /// For one of `validators`, in each of the `seconds` since `earlier`.
    #[must_use]
    pub fn rate_since(self, earlier: Self, validators: usize, seconds: u32) -> Self {
        let (now, earlier) = (self.lanes(), earlier.lanes());
        let rate =
            |lane: usize| (now[lane] - earlier[lane]) / validators as f64 / f64::from(seconds);
        [0, 1, 2].map(|lane| round(rate(lane))).into()
    }

    pub fn lanes(self) -> [f64; 3] {
        [self.consensus, self.transactions, self.sync]
    }
}

impl From<[f64; 3]> for Traffic {
    fn from([consensus, transactions, sync]: [f64; 3]) -> Self {
        Self { consensus, transactions, sync }
    }
}
