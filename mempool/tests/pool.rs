use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use proptest::{prelude::*, test_runner::RngSeed};
use rand::{SeedableRng, rngs::StdRng};
use sotto_crypto::{BatchTime, Setup};
use sotto_ledger::{
    Address, Allocation, Amount, CheckedEnvelope, Envelope, Parameters, Rules, Terms,
};
use sotto_mempool::{DropReason, Limits, Mempool, Refusal, Standing};
use sotto_types::{Blob, ChainId, Ed25519, Nonce, Signer, SigningKey, Timestamp, Weights};

const NOW: Timestamp = Timestamp(10);
const RICH: Standing = Standing { next_nonce: Nonce(0), balance: Amount(1000) };

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let setup = Setup {
        backend: "plaintext".parse().unwrap(),
        weights: Weights::equal(1).unwrap(),
        max_batch: 4,
    };
    let dealt = setup.deal(&mut StdRng::seed_from_u64(0)).unwrap();
    Rules {
        chain: ChainId::default(),
        parameters: Parameters { max_block_envelopes: 4, ..Parameters::default() },
        verifier: Arc::new(Ed25519),
        decryptor: setup.decryptor(&dealt.decryption_key).unwrap(),
    }
});

fn address(sender: u8) -> Address {
    Address(SigningKey::from_seed(&[sender; 32]).public_key())
}

fn expiring(sender: u8, nonce: u64, fee: u64, expiry: u64) -> CheckedEnvelope {
    let terms = Terms { nonce: Nonce(nonce), fee: Amount(fee), expiry: Timestamp(expiry) };
    let signed =
        Envelope::sign(RULES.chain, &SigningKey::from_seed(&[sender; 32]), terms, Blob::default());
    RULES.check(&[signed]).remove(0).unwrap()
}

fn envelope(sender: u8, nonce: u64, fee: u64) -> CheckedEnvelope {
    expiring(sender, nonce, fee, 1000)
}

/// A pool with room for `room` envelopes, holding these.
fn pool(room: usize, envelopes: &[(u8, u64, u64)]) -> Mempool {
    let mut one = Mempool::new(Limits::new(Amount(2)), NOW);
    one.insert(envelope(0, 0, 2), RICH, NOW).unwrap();
    let mut pool =
        Mempool::new(Limits { bytes: room * one.bytes(), ..Limits::new(Amount(2)) }, NOW);
    for &(sender, nonce, fee) in envelopes {
        pool.insert(envelope(sender, nonce, fee), RICH, NOW).unwrap();
    }
    pool
}

fn chosen_with(
    pool: &Mempool,
    nonces: &dyn Fn(&Address) -> Nonce,
    budget: impl Fn(&Address) -> Option<Amount>,
) -> Vec<CheckedEnvelope> {
    pool.select(RULES.draft(BatchTime { block: NOW, ..BatchTime::default() }, nonces), budget)
}

fn fees(envelopes: &[CheckedEnvelope]) -> Vec<u64> {
    envelopes.iter().map(|envelope| envelope.terms().fee.0).collect()
}

fn chosen(pool: &Mempool) -> Vec<u64> {
    fees(&chosen_with(pool, &|_| Nonce(0), |_| Some(RICH.balance)))
}

#[test]
fn each_unfit_envelope_is_refused_for_its_own_reason() {
    let (mut pool, next) = (pool(9, &[]), Nonce(5));
    let mut refusal =
        |envelope| pool.insert(envelope, Standing { next_nonce: next, ..RICH }, NOW).err();
    assert_eq!(refusal(envelope(1, 4, 9)), Some(Refusal::NonceUsed { next }));
    assert_eq!(refusal(envelope(1, 261, 9)), Some(Refusal::NonceTooFar { next, limit: 256 }));
    assert_eq!(refusal(envelope(1, u64::MAX, 9)), Some(Refusal::NonceTooFar { next, limit: 256 }));
    assert_eq!(refusal(expiring(1, 5, 9, NOW.0)), Some(Refusal::Expired));
    let limit = Duration::from_secs(3600);
    assert_eq!(refusal(expiring(1, 5, 9, u64::MAX)), Some(Refusal::ExpiryTooFar { limit }));
    assert_eq!(refusal(envelope(1, 5, 1)), Some(Refusal::FeeTooLow { minimum: Amount(2) }));
    assert_eq!(refusal(envelope(1, 260, 600)), None);
    for fee in [401, u64::MAX] {
        assert_eq!(
            refusal(envelope(1, 5, fee)),
            Some(Refusal::CannotPayFee { balance: RICH.balance })
        );
    }
}

#[test]
fn a_block_takes_the_highest_fees_with_each_sender_in_order_of_nonce() {
    assert_eq!(
        chosen(&pool(9, &[(1, 1, 90), (1, 0, 5), (2, 0, 50), (3, 0, 4), (4, 0, 3)])),
        [50, 5, 90, 4]
    );
}

#[test]
fn an_envelope_behind_a_gap_waits_until_the_gap_is_filled() {
    let mut pool = pool(9, &[(1, 0, 5), (1, 2, 7)]);
    assert_eq!((chosen(&pool), pool.free_nonce(&address(1), Nonce(0))), (vec![5], Nonce(1)));
    pool.insert(envelope(1, 1, 6), RICH, NOW).unwrap();
    assert_eq!((chosen(&pool), pool.free_nonce(&address(1), Nonce(0))), (vec![5, 6, 7], Nonce(3)));
}

#[test]
fn a_block_takes_only_fees_that_the_budget_covers() {
    let pool = pool(9, &[(1, 0, 6), (1, 1, 5), (1, 2, 2), (2, 0, 9)]);
    let budget = |sender: &Address| (*sender == address(1)).then_some(Amount(10));
    assert_eq!(fees(&chosen_with(&pool, &|_| Nonce(0), budget)), [6]);
}

#[test]
fn only_a_higher_fee_replaces() {
    let mut pool = pool(1, &[(1, 0, 5)]);
    assert_eq!(pool.insert(envelope(1, 0, 5), RICH, NOW), Ok(()));
    assert_eq!(
        pool.insert(expiring(1, 0, 5, 999), RICH, NOW),
        Err(Refusal::Underpriced { fee: Amount(5) })
    );
    pool.insert(envelope(1, 0, 6), RICH, NOW).unwrap();
    assert_eq!(chosen(&pool), [6]);
    assert_eq!(pool.drop_reason(&envelope(1, 0, 5).id()), Some(DropReason::Replaced));
}

#[test]
fn replacing_in_a_full_pool_evicts_no_one_else() {
    let mut pool = pool(2, &[(1, 0, 5), (2, 0, 3)]);
    pool.insert(envelope(1, 0, 6), RICH, NOW).unwrap();
    assert_eq!(chosen(&pool), [6, 3]);
}

#[test]
fn a_full_pool_evicts_its_lowest_fee_for_a_higher_one() {
    let mut pool = pool(2, &[(1, 0, 5), (2, 0, 7)]);
    assert_eq!(pool.insert(envelope(3, 0, 5), RICH, NOW), Err(Refusal::Full { fee: Amount(5) }));
    assert_eq!(pool.insert(envelope(1, 1, 9), RICH, NOW), Err(Refusal::Full { fee: Amount(5) }));
    pool.insert(envelope(3, 0, 6), RICH, NOW).unwrap();
    assert_eq!(chosen(&pool), [7, 6]);
    assert_eq!(pool.drop_reason(&envelope(1, 0, 5).id()), Some(DropReason::Evicted));
}

#[test]
fn high_fees_behind_a_gap_cannot_hold_the_pool() {
    let mut pool = pool(2, &[(1, 7, 400), (1, 8, 400)]);
    pool.insert(envelope(2, 0, 2), RICH, NOW).unwrap();
    pool.insert(envelope(3, 0, 3), RICH, NOW).unwrap();
    assert!(matches!(pool.insert(envelope(1, 9, 900), RICH, NOW), Err(Refusal::Full { .. })));
    assert_eq!(chosen(&pool), [3, 2]);
}

#[test]
fn a_commit_removes_its_envelopes_their_rivals_and_the_expired() {
    let mut pool = pool(9, &[(1, 0, 5), (1, 1, 6), (2, 0, 7)]);
    pool.insert(expiring(3, 0, 8, 20), RICH, NOW).unwrap();
    pool.on_commit(&[(*envelope(1, 0, 5)).clone(), (*envelope(2, 0, 3)).clone()], Timestamp(20));
    assert_eq!(fees(&chosen_with(&pool, &|_| Nonce(1), |_| Some(RICH.balance))), [6]);
    let reasons = [envelope(1, 0, 5), envelope(2, 0, 7), expiring(3, 0, 8, 20)]
        .map(|e| pool.drop_reason(&e.id()));
    assert_eq!(reasons, [None, Some(DropReason::NonceUsed), Some(DropReason::Expired)]);
}

#[test]
fn fees_that_an_emptied_account_cannot_pay_are_dropped() {
    let mut pool = pool(9, &[(1, 0, 5), (1, 1, 6), (1, 2, 2)]);
    pool.on_execute(&Allocation::new(address(1), Amount(8)).into());
    assert_eq!(chosen(&pool), [5]);
    assert_eq!(pool.drop_reason(&envelope(1, 1, 6).id()), Some(DropReason::CannotPayFee));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 48, ..ProptestConfig::default() })]

    #[test]
    fn the_pool_stays_within_its_bytes_and_empties_completely(
        steps in prop::collection::vec((0..4u8, 0..3u64, 2..20u64, 0..6u8), 1..60),
    ) {
        let (mut pool, limit) = (pool(5, &[]), pool(5, &[(0, 0, 2)]).bytes() * 5);
        let mut next = std::collections::HashMap::<Address, Nonce>::new();
        for (sender, ahead, fee, commit) in steps {
            let next_nonce = next.get(&address(sender)).copied().unwrap_or_default();
            let _ = pool.insert(envelope(sender, next_nonce.0 + ahead, fee), Standing { next_nonce, ..RICH }, NOW);
            prop_assert!(pool.bytes() <= limit);
            let nonce = |sender: &Address| next.get(sender).copied().unwrap_or_default();
            let block = chosen_with(&pool, &nonce, |_| Some(RICH.balance));
            let ready: u64 = (0..4).map(address).map(|a| pool.free_nonce(&a, nonce(&a)).steps_from(nonce(&a))).sum();
            prop_assert_eq!(block.len() as u64, ready.min(4));
            prop_assert!(pool.lowest_fee_beyond(ready as usize + 1).is_none());
            prop_assert_eq!(pool.lowest_fee_beyond(ready as usize).is_some(), ready > 0);
            if commit == 0 {
                let block: Vec<_> = block.iter().map(|checked| Envelope::clone(checked)).collect();
                next.extend(block.iter().map(|envelope| (envelope.sender(), envelope.terms().nonce.next())));
                pool.on_commit(&block, NOW);
            }
        }
        pool.on_commit(&[], Timestamp(1000));
        prop_assert_eq!((pool.len(), pool.bytes(), pool.iter().count()), (0, 0, 0));
    }
}
