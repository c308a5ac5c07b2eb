//! Envelopes that the batch rules keep out of the next block.

use std::{sync::Arc, time::Duration};

use rand::{SeedableRng, rngs::StdRng};
use sotto_crypto::{BatchTime, Encryptor, Setup};
use sotto_ledger::{Address, Amount, CheckedEnvelope, Envelope, Parameters, Rules, Terms};
use sotto_mempool::{DropReason, Limits, Mempool, Refusal, Standing};
use sotto_types::{ChainId, Ed25519, Nonce, Signer, SigningKey, Timestamp, Weights};

const NOW: Timestamp = Timestamp(10_000_000);
const RICH: Standing = Standing { next_nonce: Nonce(0), balance: Amount(1000) };

/// A pool on a chain whose blocks hold two envelopes, and one at each index.
struct Market {
    rules: Rules,
    encryptor: Arc<dyn Encryptor>,
    pool: Mempool,
    surveys: u64,
}

impl Market {
    fn new(backend: &str, room: usize) -> Self {
        let (backend, weights) = (backend.parse().unwrap(), Weights::equal(1).unwrap());
        let setup = Setup { backend, weights, max_batch: 2 };
        let keys = setup.deal(&mut StdRng::seed_from_u64(0)).unwrap();
        let limits = Limits::new(Amount(1));
        let mut market = Self {
            encryptor: setup.encryptor(&keys.encryption_key).unwrap(),
            rules: Rules {
                decryptor: setup.decryptor(&keys.decryption_key).unwrap(),
                verifier: Arc::new(Ed25519),
                parameters: Parameters { max_block_envelopes: 2, ..Parameters::default() },
                chain: ChainId::default(),
            },
            pool: Mempool::new(limits, NOW),
            surveys: 0,
        };
        market.offer((0, 0), 1, 0).unwrap();
        market.pool = Mempool::new(Limits { bytes: room * market.pool.bytes(), ..limits }, NOW);
        market
    }

    fn seal(&self, (sender, nonce): (u8, u64), fee: u64, index: usize, at: u64) -> CheckedEnvelope {
        let (key, chain) = (SigningKey::from_seed(&[sender; 32]), self.rules.chain);
        let terms = Terms { nonce: Nonce(nonce), fee: Amount(fee), expiry: after(60).block };
        let label = Envelope::label(chain, Address(key.public_key()), terms);
        let rng = &mut StdRng::seed_from_u64(fee);
        let sealed = self.encryptor.encrypt_at(&label, b"", after(at), index, rng);
        self.rules.check(&[Envelope::sign(chain, &key, terms, sealed.into())]).remove(0).unwrap()
    }

    fn offer(&mut self, place: (u8, u64), fee: u64, index: usize) -> Result<(), Refusal> {
        self.pool.insert(self.seal(place, fee, index, 0), RICH, NOW)
    }

    fn survey(&mut self) {
        self.pool.survey(&self.rules, after(self.surveys));
        self.surveys += 1;
    }

    fn fees(&self) -> Vec<u64> {
        self.pool.iter().map(|envelope| envelope.terms().fee.0).collect()
    }
}

fn after(seconds: u64) -> BatchTime {
    BatchTime { block: NOW + Duration::from_secs(seconds), ..BatchTime::default() }
}

/// One envelope holds index 0, one loses it, and two wait behind that one.
fn flooded(room: usize) -> Market {
    let mut market = Market::new("beat-plus:sub-batches=1", room);
    for (place, fee, index) in [((1, 0), 93, 0), ((2, 0), 92, 0), ((2, 1), 91, 1), ((2, 2), 90, 1)]
    {
        market.offer(place, fee, index).unwrap();
    }
    market.survey();
    market
}

#[test]
fn only_a_block_that_fills_sets_a_fee_to_beat_and_only_competing_envelopes_congest() {
    let mut market = flooded(9);
    market.offer((3, 7), 80, 1).unwrap();
    market.survey();
    assert_eq!((market.pool.fee_to_beat(), market.pool.lowest_fee_beyond(2)), (None, None));

    market.offer((4, 0), 5, 1).unwrap();
    market.offer((5, 0), 4, 1).unwrap();
    market.survey();
    assert_eq!(market.pool.fee_to_beat(), Some(Amount(5)));
    assert_eq!([3, 4].map(|count| market.pool.lowest_fee_beyond(count)), [Some(Amount(4)), None]);
}

#[test]
fn envelopes_that_are_passed_over_yield_their_places_to_lower_fees() {
    let mut market = flooded(4);
    assert!(matches!(market.offer((3, 7), 99, 1), Err(Refusal::Full { .. })));
    (3..6).for_each(|sender| market.offer((sender, 0), sender.into(), 1).unwrap());
    assert_eq!(market.fees(), [93, 5, 4, 3]);
    assert_eq!(market.offer((6, 0), 3, 1), Err(Refusal::Full { fee: Amount(3) }));
}

#[test]
fn an_envelope_competes_again_once_its_index_is_free() {
    let mut market = flooded(9);
    let winner = Envelope::clone(market.pool.iter().next().unwrap());
    market.pool.on_commit(&[winner], NOW);
    market.survey();
    assert_eq!(market.pool.fee_to_beat(), Some(Amount(91)));
    assert_eq!(market.pool.lowest_fee_beyond(3), Some(Amount(90)));
}

#[test]
fn a_later_epoch_is_evicted_before_the_coming_one_whatever_it_pays() {
    let mut market = Market::new("cgpw", 2);
    let later = market.seal((1, 0), 90, 0, 5);
    market.pool.insert(later.clone(), RICH, NOW).unwrap();
    market.offer((2, 0), 2, 0).unwrap();
    market.survey();
    market.offer((3, 0), 3, 1).unwrap();
    assert_eq!(market.fees(), [3, 2]);
    assert_eq!(market.pool.drop_reason(&later.id()), Some(DropReason::Evicted));
}
