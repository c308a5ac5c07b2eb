//! Range sync: getting executed blocks, with their commit proofs and openings, from any peer.
//!
//! It serves a node that is far behind, a follower, and a validator who lacks the shares of a
//! block that the others have already opened. Nothing in a range is taken on the peer's word.

use std::time::Duration;

use sotto_consensus::{self as consensus, FinalBlock, Verified};
use sotto_crypto::Opening;
use sotto_types::{Height, Timestamp};

use crate::{Command, Message, Peer, Replica, Report};

/// A validator who is only just behind a peer will get there by itself, unless this time passes.
const PATIENCE: Duration = Duration::from_millis(300);
const JUST_BEHIND_BLOCKS: u64 = 8;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);
const SHUN_FOR: Duration = Duration::from_secs(10);

pub(crate) struct Sync {
    /// The peer who has been asked, and the first height asked for.
    request: Option<(Peer, Height)>,
    /// The height that a peer has and this node needs, and since when that has been so.
    stuck: Option<(Height, Timestamp)>,
    not_before: Timestamp,
    /// The greatest height that any peer claims.
    pub best_claim: Height,
    pub wake_at: Timestamp,
}

impl Sync {
    pub fn new() -> Self {
        Self {
            request: None,
            stuck: None,
            not_before: Timestamp(0),
            best_claim: Height(0),
            wake_at: Timestamp::NEVER,
        }
    }
}

impl Replica {
    pub(crate) fn send_status(&mut self, to: Peer) {
        self.outbox.send(to, Message::Status(self.backlog.archived));
    }

    /// Followers learn of blocks only by sync, so they hear of each one at once.
    pub(crate) fn tell_followers(&mut self) {
        for (&peer, _) in self.peers.connected.range(Peer::Follower(0)..) {
            self.outbox.send(peer, Message::Status(self.backlog.archived));
        }
    }

    pub(crate) fn on_status(&mut self, from: Peer, height: Height) {
        if let Some(peer) = self.peers.connected.get_mut(&from) {
            peer.height = height;
        }
        self.review_claims();
    }

    pub(crate) fn on_peer_down(&mut self, peer: Peer) {
        self.peers.connected.remove(&peer);
        self.sync.request.take_if(|(asked, _)| *asked == peer);
        self.review_claims();
    }

    pub(crate) fn on_range_request(&mut self, peer: Peer, from: Height) {
        if (Height(1)..=self.backlog.archived).contains(&from) {
            self.outbox.push(Command::Serve { peer, from });
        } else {
            self.outbox.send(peer, Message::Range(Vec::new()));
        }
    }

    pub(crate) fn on_range(&mut self, from: Peer, entries: Vec<(Verified<FinalBlock>, Opening)>) {
        let Some((_, first)) = self.sync.request.take_if(|(asked, _)| *asked == from) else {
            return;
        };
        if entries.first().is_none_or(|(committed, _)| committed.block.height() != first) {
            return self.on_sync_failed(from);
        }
        for (committed, opening) in entries {
            let block = committed.block.reference();
            if !self.is_overloaded() {
                self.run_consensus(consensus::Event::Synced(committed));
            }
            if let Some(slot) = self.slots.change(&block)
                && slot.is_committed()
                && slot.opened.is_waiting()
            {
                slot.offer.get_or_insert((from, opening));
            }
        }
    }

    pub(crate) fn on_sync_failed(&mut self, peer: Peer) {
        if let Some(state) = self.peers.connected.get_mut(&peer) {
            state.shunned_until = self.now + SHUN_FOR;
        }
        self.sync.not_before = self.now + PAUSE_AFTER_FAILURE;
        self.outbox.report(Report::SyncFailed(peer));
    }

    /// Asks for the next range if one is needed, and none is on its way.
    pub(crate) fn drive_sync(&mut self) {
        if let Some((peer, _)) = self.sync.request {
            if self.now < self.sync.wake_at {
                return;
            }
            self.sync.request = None;
            self.on_sync_failed(peer);
        }
        self.sync.wake_at = Timestamp::NEVER;
        let Some(needed) = self.first_needed() else {
            self.sync.stuck = None;
            return;
        };
        let stuck = self.sync.stuck.filter(|(height, _)| *height == needed);
        let (_, since) = *self.sync.stuck.insert(stuck.unwrap_or((needed, self.now)));
        let patient =
            self.identity.is_some() && self.sync.best_claim < needed.plus(JUST_BEHIND_BLOCKS);
        let due = self.sync.not_before.max(if patient { since + PATIENCE } else { since });
        if self.now < due {
            self.sync.wake_at = due;
            return;
        }
        let now = self.now;
        let able = self.peers.connected.iter_mut().filter(|(_, state)| state.height >= needed);
        // Taking turns keeps a peer who answers slowly on purpose from setting the pace.
        let best = able.min_by_key(|(peer, state)| {
            (state.shunned_until > now, !peer.is_validator(), state.last_asked)
        });
        if let Some((&peer, state)) = best {
            state.last_asked = now;
            self.sync.request = Some((peer, needed));
            self.sync.wake_at = now + RESPONSE_TIMEOUT;
            self.outbox.send(peer, Message::RangeRequest(needed));
        }
    }

    /// The lowest height that this node cannot execute unaided, if a peer claims to have it.
    fn first_needed(&self) -> Option<Height> {
        if self.sync.best_claim <= self.backlog.executed {
            return None;
        }
        let slot = |committed: &FinalBlock| self.slots.get(&committed.block.reference());
        let stuck = self.backlog.unexecuted().filter_map(slot).find(|s| s.needs_help(&self.chain));
        let has_room = !self.backlog.is_half_full() && !self.is_overloaded();
        let next = has_room.then(|| self.consensus.committed().height().next());
        stuck
            .map(|slot| slot.block.height())
            .or(next)
            .filter(|needed| *needed <= self.sync.best_claim)
    }

    fn review_claims(&mut self) {
        let claims = self.peers.connected.values().map(|state| state.height);
        self.sync.best_claim = claims.max().unwrap_or_default();
    }
}
