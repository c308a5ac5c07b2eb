//! A queue in which senders take turns, so that one's backlog does not delay the others.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Bound,
};

use crossbeam_channel::Receiver;

/// Each sender's items in order, until the channel closes.
pub(super) fn in_turns<T, K: Ord + Copy>(
    arrivals: Receiver<T>,
    sender: impl Fn(&T) -> K,
) -> impl Iterator<Item = T> {
    let (mut queues, mut after) = (BTreeMap::<K, VecDeque<T>>::new(), Bound::Unbounded);
    std::iter::from_fn(move || {
        let awaited = if queues.is_empty() { Some(arrivals.recv().ok()?) } else { None };
        for item in awaited.into_iter().chain(arrivals.try_iter()) {
            queues.entry(sender(&item)).or_default().push_back(item);
        }
        let (&turn, _) = queues.range((after, Bound::Unbounded)).chain(&queues).next()?;
        after = Bound::Excluded(turn);
        let mut queue = queues.remove(&turn)?;
        let item = queue.pop_front();
        queues.extend((!queue.is_empty()).then_some((turn, queue)));
        item
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sender_with_a_backlog_gets_one_turn_in_each_round() {
        let (sender, arrivals) = crossbeam_channel::unbounded();
        [10, 11, 12, 13, 30, 20, 21].into_iter().for_each(|item| sender.send(item).unwrap());
        drop(sender);
        assert!(super::in_turns(arrivals, |item| item / 10).eq([10, 20, 30, 11, 21, 12, 13]));
    }
}
