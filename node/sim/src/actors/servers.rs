//! Peers who lie to a node that is catching up.

use rand::{RngExt, seq::IteratorRandom};
use sotto_replica::Message;

use super::{Scene, damaged};

/// Claims a height that it lacks, and serves other blocks than those asked for, or none.
pub(super) fn serve_wrong_blocks(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let mut any_block = || scene.seen.blocks.values().rev().take(20).choose(scene.rng).cloned();
    vec![match message {
        Message::Status(height) => Message::Status(height.plus(scene.rng.random_range(0..1000))),
        Message::Block(asked) => Message::Block(any_block().unwrap_or(asked)),
        Message::Range(mut entries) if !entries.is_empty() => {
            let other = any_block();
            let at = scene.rng.random_range(0..entries.len());
            match other.filter(|_| scene.rng.random()) {
                Some(other) => entries[at].committed.block = other,
                None => drop(entries.remove(at)),
            }
            Message::Range(entries)
        }
        other => other,
    }]
}

/// Serves the right blocks with damaged openings, or with each other's.
pub(super) fn serve_wrong_keys(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let Message::Range(mut entries) = message else { return vec![message] };
    let mut previous = None;
    for entry in &mut entries {
        let wrong = previous.filter(|_| scene.rng.random());
        let wrong = wrong.unwrap_or_else(|| damaged(&entry.opening.0, scene.rng));
        previous = Some(std::mem::replace(&mut entry.opening.0, wrong));
    }
    vec![Message::Range(entries)]
}
