//! The nodes that this one is connected to.

use std::{collections::BTreeMap, fmt, ops::Bound, time::Duration};

use sotto_types::{Height, Timestamp, ValidatorId};

/// Validators sort first, in numeric order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Peer {
    /// Authenticated by its key in the genesis.
    Validator(ValidatorId),
    /// Anyone else, under a number of the driver's choice.
    Follower(u64),
}

#[derive(Default)]
pub(crate) struct PeerState {
    /// The archived height that the peer claims.
    pub height: Height,
    /// The first height of the range that the peer has been asked for, and when it was.
    pub asked: Option<(Height, Timestamp)>,
    pub ask_after: Timestamp,
    /// What a block from this peer has lately cost in waiting. It fades, so that every peer gets
    /// another chance.
    pub slowness: Duration,
    /// Of single blocks, since the last heartbeat.
    pub served_bytes: usize,
}

#[derive(Default)]
pub(crate) struct Peers {
    pub connected: BTreeMap<Peer, PeerState>,
    last_turn: Option<Peer>,
}

impl Peer {
    pub fn is_validator(self) -> bool {
        matches!(self, Self::Validator(_))
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Validator(id) => write!(f, "validator {id}"),
            Self::Follower(number) => write!(f, "follower {number}"),
        }
    }
}

impl Peers {
    /// Each connected validator in turn, or each follower if there is none.
    pub fn next_in_turn(&mut self) -> Option<Peer> {
        let first = *self.connected.keys().next()?;
        let after = self.last_turn.map_or(Bound::Unbounded, Bound::Excluded);
        let next = self.connected.range((after, Bound::Unbounded)).next().map(|(peer, _)| *peer);
        let next = next.filter(|peer| peer.is_validator() == first.is_validator());
        self.last_turn = next.or(Some(first));
        self.last_turn
    }
}
