//! Perishable load against the mempools of two nodes, of which the second hears of no block.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use sotto_api::ExecutedTransaction;
use sotto_ledger::{Amount, Genesis, Outcome, Parameters, Rules, Validator};
use sotto_mempool::{Limits, Mempool, Standing};
use sotto_replica::Chain;
use sotto_types::{Height, PublicKey, Weight};

use super::*;
use crate::load::{Clock, Senders};

const START: Timestamp = Timestamp(1_000_000_000);

struct Rig {
    load: Perishable,
    rules: Rules,
    mempools: [Mempool; 2],
    time: Arc<AtomicU64>,
    blocks: watch::Sender<Vec<ExecutedBlock>>,
}

impl Rig {
    /// With one sender for each node, whose first envelopes those nodes hold.
    fn new() -> (Self, [Offer; 2]) {
        let parameters = Parameters { max_block_envelopes: 2, ..Parameters::default() };
        let validators = vec![Validator { key: PublicKey([1; 32]), weight: Weight(1) }];
        let (backend, rng) = ("cgpw".parse().unwrap(), &mut rand::rng());
        let (Genesis { chain: spec, .. }, dealt) =
            Genesis::deal(START, backend, parameters, validators, Vec::new(), rng).unwrap();
        let chain = Chain::new(&spec, spec.decryptor(&dealt.decryption_key).unwrap()).unwrap();
        let (time, fee) = (Arc::new(AtomicU64::new(START.0)), parameters.min_fee);
        let clock = Clock::Virtual(time.clone());
        let transfers = Transfers::new(Senders::generate(2), spec.sealer().unwrap(), fee, clock);
        let (blocks, watched) = watch::channel(Vec::new());
        let mempools = [(); 2].map(|()| Mempool::new(Limits::new(fee), START));
        let load = Perishable::new(transfers, mempools.len(), watched);
        let mut rig = Self { load, rules: chain.rules, mempools, time, blocks };
        let first = [0, 1].map(|slot| rig.load.offer(slot).unwrap());
        assert_eq!(first.each_ref().map(|offer| offer.node), [0, 1]);
        first.iter().for_each(|offer| assert_eq!(rig.submit(offer.clone()), Reply::Accepted));
        (rig, first)
    }

    fn submit(&mut self, offer: Offer) -> Reply {
        let checked = self.rules.check(std::slice::from_ref(&offer.envelope)).remove(0).unwrap();
        let standing = Standing { next_nonce: Nonce(0), balance: Amount::tokens(1) };
        let reply = match self.mempools[offer.node].insert(checked, standing, START) {
            Ok(()) => Reply::Accepted,
            Err(refusal) => Reply::Refused(sotto_server::records::refusal(refusal).code),
        };
        self.load.settle(offer, reply);
        reply
    }

    /// The first node executes `offer`, in a block by whose time all envelopes so far have expired.
    fn execute(&mut self, offer: &Offer) {
        let time = offer.envelope.terms().expiry + Duration::from_millis(1);
        self.time.store(time.0, Ordering::Relaxed);
        self.mempools[0].on_commit(&[], time);
        let executed = ExecutedTransaction { id: offer.envelope.id(), outcome: Outcome::Executed };
        let (id, state_root, path, timeline) = Default::default();
        let (height, transactions) = (Height(1), vec![executed]);
        let block = ExecutedBlock { height, id, time, state_root, path, timeline, transactions };
        self.blocks.send_modify(|blocks| blocks.push(block));
    }
}

#[test]
fn only_an_expired_envelope_is_sealed_again_and_a_node_that_lags_does_not_refuse_it() {
    let (mut rig, [executed, expired]) = Rig::new();
    assert!(rig.load.reseal().is_none());
    rig.execute(&executed);
    let (id, again) = rig.load.reseal().unwrap();
    assert_eq!((id, again.slot), (expired.envelope.id(), expired.slot));
    assert_eq!(again.envelope.terms().nonce, Nonce(0));
    assert_eq!(rig.submit(again), Reply::Accepted);
    assert!(rig.load.reseal().is_none());
}

#[test]
fn after_push_back_the_nonce_of_an_expired_envelope_is_still_not_refused() {
    let (mut rig, [executed, _]) = Rig::new();
    rig.execute(&executed);
    let (_, again) = rig.load.reseal().unwrap();
    rig.load.settle(again, Reply::Refused(ErrorCode::Busy));
    for (slot, nonce) in [(2, Nonce(1)), (3, Nonce(0))] {
        let offer = rig.load.offer(slot).unwrap();
        assert_eq!(offer.envelope.terms().nonce, nonce);
        assert_eq!(rig.submit(offer), Reply::Accepted);
    }
}
