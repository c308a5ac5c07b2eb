//! A run of messages from peers, through the gate and into a replica.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_fuzz::{BTX, RUN, seed, settle};
use sotto_replica::{Event, Gate, Message, Peer};
use sotto_types::{Height, Timestamp, ValidatorId, codec};

/// Each message follows a byte that names its sender.
fn seeds() -> Vec<Vec<u8>> {
    let run: Vec<_> = RUN.received.iter().map(|(id, m)| codec::encode(&(id.0 as u8, m))).collect();
    let entries: Vec<_> = RUN.archive.iter().map(|block| block.entry.clone()).collect();
    let first = &entries[0].committed;
    let others = [
        Message::BlockRequest(first.block.reference()),
        Message::Block(first.block.clone()),
        Message::ShareRequest(first.commit()),
        Message::RangeRequest(Height(1)),
        Message::Status(Height(99)),
        Message::Range(entries.clone()),
    ];
    let others = others.map(|message| codec::encode(&(1u8, message))).to_vec();
    [vec![run.concat(), others.concat()], run, others].concat()
}

fuzz_target!(init: seed("messages", seeds()), |bytes: &[u8]| {
    let peers = [1, 2, 3].map(|id| Peer::Validator(ValidatorId(id)));
    let peers = [Peer::Follower(0), peers[0], peers[1], peers[2]];
    let (mut replica, mut commands) = BTX.replica(ValidatorId(0), Vec::new());
    let (mut gate, mut now, mut rest) = (Gate::new(BTX.chain.clone()), Timestamp(700_000), bytes);
    commands.extend(peers.into_iter().flat_map(|peer| replica.handle(now, Event::PeerUp(peer))));
    while let Ok(((sender, message), after)) = codec::decode_prefix::<(u8, Message)>(rest) {
        assert_eq!(codec::encode(&message), rest[1..rest.len() - after.len()]);
        rest = after;
        // The sender's spare bits let time pass.
        now.0 += 50_000 * u64::from(sender / 4);
        commands.extend(replica.handle(now, Event::Tick));
        if let Ok(inbound) = gate.check(peers[usize::from(sender % 4)], message) {
            commands.extend(replica.handle(now, Event::Message(inbound)));
        }
        settle(&mut replica, now, std::mem::take(&mut commands), |_| {});
    }
});
