//! Range sync: getting executed blocks, with their commit proofs and openings, from any peer.
//!
//! It serves a node that is far behind, a follower, and a validator who lacks the shares of a
//! block that the others have already opened. Nothing in a range is taken on the peer's word.

use std::time::Duration;

use sotto_consensus::{self as consensus, FinalBlock, Verified};
use sotto_crypto::Opening;
use sotto_types::{Height, Timestamp};

use crate::{Command, Message, Peer, Replica, Report, peers::PeerState};

/// A validator who is only just behind a peer will get there by itself, unless this time passes.
const PATIENCE: Duration = Duration::from_millis(300);
const JUST_BEHIND_BLOCKS: u64 = 8;
/// With no answer after this, another peer is asked as well.
const ASK_ANOTHER_AFTER: Duration = Duration::from_millis(500);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub(crate) struct Sync {
    /// The height that a peer has and this node needs, and since when that has been so.
    stuck: Option<(Height, Timestamp)>,
    /// The greatest height that any peer claims.
    pub best_claim: Height,
    pub wake_at: Timestamp,
}

impl Sync {
    pub fn new() -> Self {
        Self { stuck: None, best_claim: Height(0), wake_at: Timestamp::NEVER }
    }
}

impl PeerState {
    /// Such a peer is asked last, and no one waits for its answer.
    fn is_unreliable(&self) -> bool {
        self.slowness >= ASK_ANOTHER_AFTER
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
        let Some(state) = self.peers.connected.get_mut(&from) else { return };
        let Some((first, asked_at)) = state.asked.take() else { return };
        state.slowness =
            (state.slowness + self.now.since(asked_at) / entries.len().max(1) as u32) / 2;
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
            (state.slowness, state.ask_after) = (RESPONSE_TIMEOUT, self.now + PAUSE_AFTER_FAILURE);
        }
        self.outbox.report(Report::SyncFailed(peer));
    }

    /// Asks for the next range if one is needed, and no reliable peer is about to bring it.
    pub(crate) fn drive_sync(&mut self) {
        self.sync.wake_at = Timestamp::NEVER;
        let Some(needed) = self.first_needed() else {
            self.sync.stuck = None;
            return;
        };
        let now = self.now;
        let late = self.peers.connected.iter_mut().filter_map(|(&peer, state)| {
            state.asked.take_if(|(_, at)| *at + RESPONSE_TIMEOUT <= now).map(|_| peer)
        });
        late.collect::<Vec<_>>().into_iter().for_each(|peer| self.on_sync_failed(peer));

        let stuck = self.sync.stuck.filter(|(height, _)| *height == needed);
        let (_, since) = *self.sync.stuck.insert(stuck.unwrap_or((needed, now)));
        let patient =
            self.identity.is_some() && self.sync.best_claim < needed.plus(JUST_BEHIND_BLOCKS);
        let awaited = self.peers.connected.values().filter(|state| !state.is_unreliable());
        let due = (awaited.filter_map(|state| state.asked).filter(|(first, _)| *first == needed))
            .map(|(_, at)| at + ASK_ANOTHER_AFTER)
            .fold(if patient { since + PATIENCE } else { since }, Timestamp::max);

        let able = self
            .peers
            .connected
            .iter_mut()
            .filter(|(_, s)| s.height >= needed && s.asked.is_none());
        let best =
            able.min_by_key(|(peer, s)| (s.is_unreliable(), !peer.is_validator(), s.slowness));
        // With no one to ask, the next heartbeat comes soon enough to notice a late answer.
        let Some((&peer, state)) = best else { return };
        self.sync.wake_at = due.max(state.ask_after);
        if now >= self.sync.wake_at {
            state.asked = Some((needed, now));
            self.sync.wake_at = now + ASK_ANOTHER_AFTER;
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
