//! Choosing a fee, from the pinned genesis and the public fees in a node's mempool.

use serde::Serialize;
use sotto_ledger::{Amount, Parameters};

use super::Wallet;
use crate::{Client, ClientError, output};

/// The most that a node's answers can raise a fee, as a multiple of the chain's minimum.
const CAP_FACTOR: u64 = 10;

#[derive(Clone, Copy, Serialize)]
pub(super) struct Fees {
    pub suggested: Amount,
    pub minimum: Amount,
    /// The fee to beat for the last place in the next block, if that block is full.
    pub to_beat: Option<Amount>,
    pub cap: Amount,
}

impl Fees {
    pub async fn ask(node: &Client, parameters: Parameters) -> Result<Self, ClientError> {
        let to_beat = node.fee_to_beat().await?;
        let minimum = parameters.min_fee;
        let cap = Amount(minimum.0.max(1).saturating_mul(CAP_FACTOR));
        let suggested = to_beat.map_or(minimum, outbid).clamp(minimum, cap);
        Ok(Self { suggested, minimum, to_beat, cap })
    }

    /// Says so if the suggestion is too low for the next block.
    pub fn warn_if_capped(self) {
        if let Some(to_beat) = self.to_beat.filter(|&to_beat| to_beat >= self.suggested) {
            output::note(format!(
                "warning: the node says that the next block takes a fee above {to_beat}. The \
                 wallet offers at most {} unless you give --fee",
                self.cap
            ));
        }
    }
}

/// A quarter more, and never the same.
pub(super) fn outbid(fee: Amount) -> Amount {
    Amount(fee.0.saturating_add((fee.0 / 4).max(1)))
}

impl Wallet {
    pub(super) async fn fee(&self) -> anyhow::Result<()> {
        let parameters = self.nodes.connect().await?.parameters;
        let fees = self.nodes.ask(async |node| Fees::ask(node, parameters).await).await?;
        fees.warn_if_capped();
        output::result(self.json, &fees, fees.suggested)
    }
}
