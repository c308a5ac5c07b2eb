//! How blocks were opened, by the nodes' own Prometheus counters.

use serde::Serialize;
use sotto_client::Client;

const OPENED: &str = "sotto_blocks_opened_total";

/// Blocks with envelopes, summed over nodes, by where the means to open them came from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Openings {
    pub fast: u64,
    pub slow: u64,
    pub replay: u64,
}

impl Openings {
    pub async fn read(clients: &[Client]) -> anyhow::Result<Self> {
        let mut sum = Self::default();
        for client in clients {
            let metrics = client.text("metrics").await?;
            let counters =
                [("fast", &mut sum.fast), ("slow", &mut sum.slow), ("replay", &mut sum.replay)];
            for (path, count) in counters {
                let series = format!("{OPENED}{{path=\"{path}\"}} ");
                // A counter that has never moved may be absent.
                let value = metrics.lines().find_map(|line| line.strip_prefix(&series));
                *count += value.map_or(Ok(0), str::parse::<u64>)?;
            }
        }
        Ok(sum)
    }

    #[must_use]
    pub fn since(self, earlier: Self) -> Self {
        Self {
            fast: self.fast - earlier.fast,
            slow: self.slow - earlier.slow,
            replay: self.replay - earlier.replay,
        }
    }

    /// From 0 to 1, unless no block was opened.
    pub fn fast_share(self) -> Option<f64> {
        let all = self.fast + self.slow + self.replay;
        (all > 0).then(|| self.fast as f64 / all as f64)
    }
}
