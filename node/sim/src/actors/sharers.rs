//! Validators whose decryption shares are wrong, missing or too many.

use sotto_replica::{Message, Path, SignedShare};

use super::{Scene, damaged};

pub(super) fn corrupt(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    replace(message, |SignedShare { block, mut share, .. }| {
        share.0 = damaged(&share.0, scene.rng);
        Some(scene.share(block, share))
    })
}

pub(super) fn withhold(_: &mut Scene<'_>, message: Message) -> Vec<Message> {
    replace(message, |_| None)
}

/// Sends each share again by both paths, and once more in another validator's name.
pub(super) fn repeat(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    let mut copies = Vec::new();
    let original = replace(message, |share| {
        let other = scene.seen.shares.get(&share.block).and_then(|shares| shares.values().next());
        let stolen = other.map(|other| SignedShare { signer: other.signer, ..share.clone() });
        copies.extend(
            [Path::Fast, Path::Slow].map(|path| Message::Share { share: share.clone(), path }),
        );
        copies.extend(stolen.map(|share| Message::Share { share, path: Path::Fast }));
        Some(share)
    });
    original.into_iter().chain(copies).collect()
}

/// Passes off its share of an earlier block, which is well-formed, as that of this one.
pub(super) fn reuse(scene: &mut Scene<'_>, message: Message) -> Vec<Message> {
    replace(message, |share| {
        let mut earlier = scene.seen.shares.range(..share.block).rev();
        let earlier = earlier.find_map(|(_, shares)| shares.get(&share.signer));
        Some(
            earlier
                .map_or(share.clone(), |earlier| scene.share(share.block, earlier.share.clone())),
        )
    })
}

fn replace(
    message: Message,
    change: impl FnOnce(SignedShare) -> Option<SignedShare>,
) -> Vec<Message> {
    match message {
        Message::Consensus { message, share } => {
            vec![Message::Consensus { message, share: share.and_then(change) }]
        }
        Message::Share { share, path } => {
            change(share).map(|share| Message::Share { share, path }).into_iter().collect()
        }
        other => vec![other],
    }
}
