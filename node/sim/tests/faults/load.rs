//! Hostile senders, hostile voters, and too much work.

use std::time::Duration;

use rand::rngs::StdRng;
use sotto_consensus::{BlockRef, Claim, Phase, QuorumCertificate};
use sotto_crypto::Flaw;
use sotto_ledger::{Amount, Outcome, Terms};
use sotto_mempool::{DropReason, Refusal};
use sotto_replica::{Job, JobKind, Message, TransactionView};
use sotto_sim::{Cast, Conditions, Crash, Cryptography, NodeIndex, Task};
use sotto_types::{BlockId, Height, Nonce, Round, Timestamp};

use crate::script::{Script, WALLETS, claim, honest, real, with_corrupt};

const BLOCK: u64 = Cast::PARAMETERS.max_block_envelopes as u64;

#[test]
fn a_sender_who_empties_their_account_gets_no_free_ride_for_the_rest_of_their_queue() {
    let mut script = Script::started(honest(4));
    let terms = script.usual_terms(1, 1).unwrap();
    let all = Amount(Cast::OPENING_BALANCE.0 - BLOCK * terms.fee.0);
    let queue: Vec<_> = (0..5 * BLOCK)
        .map(|nonce| script.transfer(1, Terms { nonce: Nonce(nonce), ..terms }, all, None))
        .collect();
    queue.iter().for_each(|envelope| script.submit(1, envelope).unwrap());
    assert_eq!(script.outcome(queue[0].id()), Outcome::Executed);
    script.run_for(Duration::from_secs(1)).unwrap();

    let account = script.replica(0).account(&script.cast.address(1));
    assert_eq!((account.balance, account.nonce), (Amount::ZERO, Nonce(BLOCK)));
    for envelope in &queue[BLOCK as usize..] {
        let view = script.replica(1).transaction(&envelope.id());
        assert!(matches!(view, Some(TransactionView::Dropped(DropReason::CannotPayFee))));
    }
}

#[test]
fn a_whole_block_that_does_not_decrypt_pays_its_fees_and_harms_no_one() {
    let mut script = Script::new(honest(4), &real());
    (0..3).for_each(|node| script.start(node).unwrap());
    let terms = script.usual_terms(1, 1).unwrap();
    for nonce in (0..BLOCK).map(Nonce) {
        let envelope =
            script.transfer(1, Terms { nonce, ..terms }, Amount(1), Some(Flaw::Undecryptable));
        script.submit(1, &envelope).unwrap();
    }
    script.wait(|world| world.nodes[0].archived_height() >= Height(1));
    let outcomes: Vec<_> =
        script.nodes[0].archive()[0].receipts.iter().map(|r| r.outcome).collect();
    assert_eq!(outcomes, [Outcome::Undecryptable; BLOCK as usize]);
    assert_eq!(script.replica(0).ledger().burned(), Amount(BLOCK * terms.fee.0));
    script.wait(|world| world.nodes[0].archived_height() >= Height(20));
    script.start(3).unwrap();
    script.assert_live(3);
}

#[test]
fn votes_and_timeouts_for_the_last_round_change_nothing() {
    let mut script = Script::started(with_corrupt(3, &[]));
    let block = BlockRef { round: Round(u64::MAX), id: BlockId::default() };
    let qc = QuorumCertificate::genesis(script.cast.chain.genesis.reference());
    for phase in [Phase::Certify, Phase::Commit] {
        script.forge(3, &[0, 1, 2], |scene| scene.vote(phase, block));
    }
    script.forge(3, &[0, 1, 2], |scene| scene.timeout(block.round, qc.clone(), None));
    script.assert_live(0);
    assert!(script.replica(0).status().round < Round(10));
}

#[test]
fn the_envelopes_of_an_abandoned_block_return_to_the_mempool() {
    let mut script = Script::started(honest(4));
    // The others see the envelope only in its leader's block, which then fails.
    script.rule(|_, _, message| matches!(claim(message), Some(Claim::Proposal(_))));
    let id = script.pay(1, 1);
    script.run_for(Duration::from_millis(100)).unwrap();
    script.crash(1, Crash::Kill).unwrap();
    assert!(script.replica(0).mempool().is_empty());
    script.heal();
    assert_eq!(script.outcome(id), Outcome::Executed);
}

#[test]
fn a_dead_validator_soon_stops_costing_timeouts() {
    let mut script = Script::started(honest(4));
    script.assert_live(0);
    script.crash(2, Crash::Kill).unwrap();
    script.wait(|world| world.monitor.round() >= Round(400));
    // It has had a hundred turns; three validators time out on each one that it is given.
    assert!(script.monitor.tally().timeouts <= 3 * 3);
}

#[test]
fn a_leader_who_hides_its_block_from_the_next_one_causes_no_timeout() {
    let mut script = Script::new(with_corrupt(0, &[]), &Cryptography::StandIn);
    script.rule(|from, to, _| (from, to) != (0, 1));
    script.start_all().unwrap();
    script.wait(|world| world.monitor.round() >= Round(40));
    assert_eq!(script.monitor.tally().timeouts, 0);
}

/// A quick network, and processors that take 200 ms to open a block.
struct SlowToOpen {
    free_at: Vec<Timestamp>,
    now: Timestamp,
}

impl Conditions for SlowToOpen {
    fn transmit(
        &mut self,
        _: (NodeIndex, NodeIndex),
        _: &Message,
        now: Timestamp,
        _: &mut StdRng,
        deliver: &mut dyn FnMut(Duration),
    ) {
        self.now = now;
        deliver(Duration::from_millis(2));
    }

    fn compute(&mut self, Task { node, .. }: Task, job: &Job, _: &mut StdRng) -> Duration {
        if job.kind() != JobKind::Open {
            return Duration::from_micros(100);
        }
        self.free_at[node] = self.free_at[node].max(self.now) + Duration::from_millis(200);
        self.free_at[node].since(self.now)
    }
}

#[test]
fn ten_times_too_much_load_is_pushed_back_with_bounded_lag_and_full_blocks() {
    let mut script = Script::started(honest(4));
    script.conditions = Box::new(SlowToOpen { free_at: vec![Timestamp(0); 4], now: script.now() });
    // The chain can open 40 envelopes a second.
    for step in 0..8000 {
        script.pay(step % 4, step % WALLETS);
        script.run_for(Duration::from_micros(2500)).unwrap();
        let status = script.replica(0).status();
        assert!(status.committed_height.steps_from(status.executed_height) < 40);
    }
    let executed = script.monitor.tally().transactions;
    assert!(executed >= 20 * 40 * 8 / 10, "{executed} executed in 20 s");
    let pushed_back = script
        .answers
        .values()
        .filter(|a| matches!(a, Err(Refusal::Busy(_) | Refusal::Full { .. })));
    assert!(pushed_back.count() > 5000);
    assert!(script.replica(0).mempool().len() < 600);
}

/// Processors that take a second for each job, and a network that carries only gossip.
struct SlowToCheck;

impl Conditions for SlowToCheck {
    fn transmit(
        &mut self,
        _: (NodeIndex, NodeIndex),
        message: &Message,
        _: Timestamp,
        _: &mut StdRng,
        deliver: &mut dyn FnMut(Duration),
    ) {
        if matches!(message, Message::Envelopes(_)) {
            deliver(Duration::ZERO);
        }
    }

    fn compute(&mut self, _: Task, _: &Job, _: &mut StdRng) -> Duration {
        Duration::from_secs(1)
    }
}

#[test]
fn when_checks_lag_only_envelopes_that_would_expire_meanwhile_are_pushed_back() {
    let mut script = Script::started(honest(1));
    script.conditions = Box::new(SlowToCheck);
    for wallet in 0..3 {
        script.pay(0, wallet);
    }
    script.run_for(Duration::from_millis(500)).unwrap();
    let expiry = script.now() + Duration::from_secs(2);
    let terms = Terms { expiry, ..script.usual_terms(0, 3).unwrap() };
    let hurried = script.transfer(3, terms, Amount(1), None);
    script.submit(0, &hurried).unwrap();
    assert!(matches!(script.answers.get(&hurried.id()), Some(Err(Refusal::Busy(_)))));
    script.assert_live(0);
}

/// Under load a block overtakes the gossip of its envelopes, which then needs no check of its own.
#[test]
fn an_envelope_that_was_checked_in_a_block_is_pooled_without_a_second_check() {
    let mut script = Script::started(honest(4));
    // Node 3 gets the block, but no gossip, and commits nothing.
    script.rule(|_, to, message| match (claim(message), message) {
        (_, Message::Envelopes(_)) => to != 3,
        (Some(Claim::CommitVote(_)), _) => false,
        _ => true,
    });
    let terms = script.usual_terms(0, 1).unwrap();
    let envelope = script.transfer(1, terms, Amount(5), None);
    script.submit(0, &envelope).unwrap();
    let sent = script.sent.clone();
    script.wait(|world| {
        let mut blocks = world.monitor.seen.blocks.values();
        blocks.find(|block| !block.payload().is_empty()).is_some_and(|block| {
            let vote = Some(Claim::Vote(block.reference()));
            sent.borrow().iter().any(|(from, _, message)| *from == 3 && claim(message) == vote)
        })
    });
    assert!(script.replica(3).mempool().is_empty());

    script.conditions = Box::new(SlowToCheck);
    script.inject(0, 3, Message::Envelopes(vec![envelope.bytes().clone()])).unwrap();
    script.run_for(Duration::from_millis(10)).unwrap();
    assert!(script.replica(3).mempool().get(&envelope.id()).is_some());
}
