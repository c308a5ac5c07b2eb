//! Schemes whose batch rules keep valid envelopes out of blocks: by index, or by epoch.

use std::time::Duration;

use sotto_consensus::{self as consensus, Claim, Proposal};
use sotto_crypto::{BatchTime, backends};
use sotto_ledger::{Action, Amount, Content, Envelope, Memo, Outcome, Terms};
use sotto_mempool::Refusal;
use sotto_replica::Message;
use sotto_sim::{Cast, NodeIndex, Role, World};
use sotto_types::{Nonce, Round, Timestamp};

use crate::script::{Script, backend, claim, honest, with_corrupt};

const HIGH_FEE: Amount = Amount(10 * Cast::PARAMETERS.min_fee.0);
/// Well over the 512 at which the API pushes back.
const FLOOD: usize = 600;

fn started(roles: Vec<Role>, spec: &str) -> Script {
    let mut script = Script::new(roles, &backend(spec));
    script.start_all().unwrap();
    script
}

fn at(block: Timestamp) -> BatchTime {
    BatchTime { block, ..BatchTime::default() }
}

/// A transfer at index 0, from a sender who claims that the time is `time`.
fn aimed(script: &mut Script, wallet: usize, terms: Terms, time: Timestamp) -> Envelope {
    let World { cast, monitor, rng, .. } = &mut **script;
    let action = Action::Transfer { to: cast.address(0), amount: Amount(1), memo: Memo::default() };
    let label = Envelope::label(cast.sealer.chain, cast.address(wallet), terms);
    let sealed = cast.sealer.encryptor.encrypt_at(&label, &action.to_plaintext(), at(time), 0, rng);
    let envelope = Envelope::sign(cast.sealer.chain, &*cast.wallets[wallet], terms, sealed.into());
    monitor.expect(envelope.id(), Content::Action(action));
    envelope
}

fn answer(script: &mut Script, envelope: &Envelope) -> Result<(), Refusal> {
    script.submit(0, envelope).unwrap();
    script.wait(|world| world.answers.contains_key(&envelope.id()));
    script.answers[&envelope.id()].clone()
}

#[test]
fn a_flood_that_blocks_do_not_take_neither_shuts_the_api_nor_raises_the_fee() {
    for spec in ["beat-plus:sub-batches=1", "cgpw"] {
        let mut script = started(honest(1), spec);
        let (usual, later) = (script.usual_terms(0, 1).unwrap(), Duration::from_secs(5));
        for number in 0..FLOOD {
            let terms = Terms { nonce: Nonce(number as u64 / 3), fee: HIGH_FEE, ..usual };
            let time = script.now() + later;
            let envelope = aimed(&mut script, 1 + number % 3, terms, time);
            script.submit(0, &envelope).unwrap();
        }
        script.run_for(Duration::from_millis(200)).unwrap();
        let mempool = script.replica(0).mempool();
        assert!(mempool.len() > 512, "{spec}: {}", mempool.len());
        assert_eq!(mempool.fee_to_beat(), None, "{spec}");

        let transfer = script.transfer(4, usual, Amount(5), None);
        assert_eq!(answer(&mut script, &transfer), Ok(()), "{spec}");
        assert_eq!(script.outcome(transfer.id()), Outcome::Executed);
    }
}

#[test]
fn a_ciphertext_that_no_block_can_take_soon_is_refused() {
    let mut script = started(honest(1), "cgpw");
    let (now, terms) = (script.now(), script.usual_terms(0, 1).unwrap());
    let mut refusal = |expiry, time| {
        let envelope = aimed(&mut script, 1, Terms { expiry, ..terms }, time);
        answer(&mut script, &envelope).unwrap_err()
    };
    let distant = refusal(terms.expiry, now + Duration::from_secs(30));
    assert!(matches!(distant, Refusal::EpochTooFar { .. }), "{distant}");
    assert_eq!(refusal(terms.expiry, Timestamp::NEVER), Refusal::ExpiresBeforeEpoch);
    assert_eq!(refusal(now + Duration::from_millis(400), now), Refusal::ExpiresBeforeEpoch);
}

#[test]
fn a_wallet_whose_clock_is_five_seconds_fast_is_admitted_on_every_backend() {
    let defaults = backends().iter().map(|backend| backend.name());
    for spec in defaults.chain(["cgpw:epoch-ms=2000,lead-ms=2000"]) {
        let mut script = started(honest(1), spec);
        // Its time then falls at the start of an epoch, where it aims furthest.
        script.run_for(Duration::from_secs(1)).unwrap();
        let (terms, time) = (script.usual_terms(0, 1).unwrap(), script.now());
        let envelope = aimed(&mut script, 1, terms, time + Duration::from_secs(5));
        assert_eq!(answer(&mut script, &envelope), Ok(()), "{spec}");
    }
}

#[test]
fn a_leader_who_waits_for_an_epoch_does_not_search_its_pool_for_each_arrival() {
    let mut script = started(honest(1), "cgpw");
    script.run_for(Duration::from_millis(15)).unwrap();
    let before = script.replica(0).mempool_searches();
    for wallet in 0..20 {
        let id = script.pay(0, wallet);
        script.wait(|world| world.answers.contains_key(&id));
    }
    assert_eq!(script.replica(0).mempool().len(), 20);
    let searches = script.replica(0).mempool_searches() - before;
    assert!(searches <= 2, "{searches} searches");
}

#[test]
fn a_waiting_leader_proposes_as_soon_as_an_envelope_fits() {
    let mut script = Script::started(honest(4));
    script.run_for(Duration::from_millis(15)).unwrap();
    let sent = script.now();
    script.pay(1, 1);
    let waited = first_batch(&mut script).block.header().time.since(sent);
    assert!(waited < Duration::from_millis(10), "{waited:?}");
}

#[test]
fn a_replacement_that_keeps_its_expiry_keeps_its_epoch() {
    let mut script = started(honest(1), "cgpw");
    let expiry = script.cast.sealer.encryptor.expiry(at(script.now()));
    let terms = Terms { expiry, ..script.usual_terms(0, 1).unwrap() };
    let original = script.transfer(1, terms, Amount(5), None);
    assert_eq!(answer(&mut script, &original), Ok(()));

    script.run_for(Duration::from_millis(600)).unwrap();
    let faster = script.transfer(1, Terms { fee: HIGH_FEE, ..terms }, Amount(5), None);
    assert_eq!(answer(&mut script, &faster), Ok(()));
    assert_eq!(script.outcome(faster.id()), Outcome::Executed);
}

/// Runs until a block with envelopes has been proposed.
fn first_batch(script: &mut Script) -> Proposal {
    let find = |world: &World| {
        let mut blocks = world.monitor.seen.blocks.values();
        blocks.find(|block| !block.payload().is_empty()).map(|block| block.round())
    };
    script.wait(|world| find(world).is_some());
    let round = find(script).unwrap();
    script.proposed(round)
}

/// Two batch keys of one epoch would open its other ciphertexts.
#[test]
fn a_second_batch_in_one_epoch_gets_no_vote_and_no_share() {
    let stage = |corrupt: NodeIndex| {
        let mut script = started(with_corrupt(corrupt as u16, &[]), "cgpw");
        script.pay(0, 1);
        let terms = script.usual_terms(0, 2).unwrap();
        let held_back = script.transfer(2, terms, Amount(5), None);
        let first = first_batch(&mut script).block;
        (script, first, held_back)
    };
    // A rehearsal shows which round has the epoch's batch, and so who must be corrupt.
    let first_round = stage(0).1.round();
    for empty_blocks in [0, 1] {
        let round = Round(first_round.0 + empty_blocks + 1);
        let corrupt = round.0 as usize % 4;
        let (mut script, first, held_back) = stage(corrupt);
        script.rule(move |_, _, message| !is_empty_proposal(message, round));
        let Proposal { block: withheld, qc, .. } = script.proposed(round);
        let (header, chain) = (withheld.header(), script.cast.chain.clone());
        let parent = script.monitor.seen.blocks[&header.parent].clone();
        assert_eq!(parent.height().steps_from(first.height()), empty_blocks);

        // Only the first batch stands in its way.
        let checked = chain.rules.check(std::slice::from_ref(&held_back)).remove(0).unwrap();
        assert_eq!(chain.rules.draft(at(header.time), &|_| Nonce(0)).try_add(&checked), Ok(()));

        let payload = vec![held_back.bytes().clone()];
        let second = parent.child(&chain.committee, round, header.time, payload);
        let others: Vec<_> = (0..4).filter(|&node| node != corrupt).collect();
        script.forge(corrupt, &others, |scene| scene.proposal(second.clone(), qc.clone(), None));
        script.wait(|world| world.monitor.committed_at(second.height().next()).is_some());

        let vote = Some(Claim::Vote(second.reference()));
        assert!(script.sent.borrow().iter().all(|(.., message)| claim(message) != vote));
        assert!(!script.monitor.seen.shares.contains_key(&second.reference()));
        assert!(script.monitor.seen.shares.contains_key(&first.reference()));
    }
}

fn is_empty_proposal(message: &Message, round: Round) -> bool {
    let Message::Consensus { message: consensus::Message::Proposal(proposal), .. } = message else {
        return false;
    };
    proposal.block.round() == round && proposal.block.payload().is_empty()
}
