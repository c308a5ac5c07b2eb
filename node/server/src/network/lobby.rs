//! Callers who have not yet shown who they are.
//!
//! If a full lobby turned newcomers away, idle sockets could keep validators out. So the newcomer
//! always gets in, and the oldest caller of the host that has the most leaves.

use std::{collections::HashMap, net::IpAddr};

use tokio::sync::oneshot;

use crate::limit;

pub(super) const MAX_HANDSHAKES: usize = 128;

/// In order of arrival.
#[derive(Default)]
pub(super) struct Lobby(Vec<(IpAddr, oneshot::Sender<()>)>);

impl Lobby {
    /// The result completes if the caller is turned out. Drop it to leave.
    pub fn enter(&mut self, caller: IpAddr) -> oneshot::Receiver<()> {
        self.0.retain(|(_, waiting)| !waiting.is_closed());
        if self.0.len() == MAX_HANDSHAKES {
            let mut held = HashMap::<_, usize>::new();
            self.0.iter().for_each(|(host, _)| *held.entry(*host).or_default() += 1);
            // Of equal places, the search gives the last.
            let oldest = (0..MAX_HANDSHAKES).rev().max_by_key(|place| held[&self.0[*place].0]);
            self.0.remove(oldest.unwrap_or(0));
        }
        let (waiting, turned_out) = oneshot::channel();
        self.0.push((limit::host(caller), waiting));
        turned_out
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    #[test]
    fn a_flood_from_one_host_turns_out_only_its_own_oldest_callers() {
        let mut lobby = Lobby::default();
        let mut enter = |host| lobby.enter([192, 0, 2, host].into());
        let mut callers: Vec<_> = [1].into_iter().chain([2; 200]).map(&mut enter).collect();
        let inside = callers.iter_mut().map(|caller| caller.try_recv() == Err(TryRecvError::Empty));
        assert!(inside.eq((0..=200).map(|number| number == 0 || number > 201 - MAX_HANDSHAKES)));
    }
}
