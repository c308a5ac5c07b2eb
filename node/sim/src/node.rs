//! One simulated machine.

use std::time::Duration;

use sotto_replica::{ArchivedBlock, Gate, Identity, Peer, Record, Replica};
use sotto_types::{Height, Timestamp, ValidatorId};

use crate::{Actor, Cast, Crash, NodeIndex, disk::Disk};

#[derive(Debug, Clone)]
pub enum Role {
    Honest(ValidatorId),
    /// Runs a replica, whose messages pass through these actors. Twins are two such nodes with
    /// one id.
    Corrupt(ValidatorId, Vec<Actor>),
    Follower,
}

pub struct Node {
    pub role: Role,
    pub peer: Peer,
    /// How far this node's clock is ahead of the world's.
    pub clock_lead: Duration,
    /// If set, the one node that this one connects to.
    pub only_peer: Option<NodeIndex>,
    /// Makes the next write fail, as a full disk would.
    pub failing_disk: bool,
    /// Crashes the node once it has given this many more commands.
    pub crash_after: Option<(u32, Crash)>,
    pub(crate) identity: Option<Identity>,
    pub(crate) replica: Option<Replica>,
    pub(crate) gate: Gate,
    pub(crate) disk: Disk,
    /// Counts crashes, so that what was under way before one does not finish after it.
    pub(crate) life: u32,
    pub(crate) tick_at: Timestamp,
}

impl Role {
    pub fn validator(&self) -> Option<ValidatorId> {
        match *self {
            Self::Honest(id) | Self::Corrupt(id, _) => Some(id),
            Self::Follower => None,
        }
    }

    /// Whether the node follows the protocol.
    pub fn is_correct(&self) -> bool {
        !matches!(self, Self::Corrupt(..))
    }
}

impl Node {
    pub(crate) fn new(index: NodeIndex, role: Role, cast: &Cast) -> Self {
        Self {
            peer: role.validator().map_or(Peer::Follower(index as u64), Peer::Validator),
            identity: role.validator().map(|id| cast.identities[id.index()].clone()),
            role,
            clock_lead: Duration::ZERO,
            only_peer: None,
            failing_disk: false,
            crash_after: None,
            replica: None,
            gate: Gate::new(cast.chain.clone()),
            disk: Disk::default(),
            life: 0,
            tick_at: Timestamp::NEVER,
        }
    }

    /// `None` while the node is down.
    pub fn replica(&self) -> Option<&Replica> {
        self.replica.as_ref()
    }

    /// The executed blocks on disk, from height 1.
    pub fn archive(&self) -> &[ArchivedBlock] {
        &self.disk.archive
    }

    pub fn journal(&self) -> &[Record] {
        &self.disk.journal
    }

    pub fn archived_height(&self) -> Height {
        Height((self.disk.pruned + self.disk.archive.len()) as u64)
    }

    /// The world's time when this node's clock shows `local`.
    pub(crate) fn world_time(&self, local: Timestamp) -> Timestamp {
        Timestamp(0) + local.since(Timestamp(0) + self.clock_lead)
    }
}
