//! What is particular to CGPW; `conformance` has the rest.

use std::time::Duration;

use blstrs::{G1Affine, Scalar};
use ff::Field;
use sotto_types::Timestamp;

use super::{
    decrypt::values,
    kzg::{Kzg, Value, reference_logarithms},
};
use crate::{
    BatchTime, Cancel, InvalidOpening, Labelled, Opening,
    common::Dealer,
    curve::Affine,
    kernel::{Fp, unpack_all},
    testing::{Chain, g1, kernel_tests, scalars, seeded},
    toeplitz::Fourier,
};

fn chain(spec: &str) -> Chain {
    Chain::on_every_kernel(spec.parse().unwrap(), &[1; 4], 4).next().unwrap()
}

fn ms(milliseconds: u64) -> Timestamp {
    Timestamp(0) + Duration::from_millis(milliseconds)
}

/// The value at `x` of the polynomial that has `values` on the domain and is zero on the rest.
fn evaluate(roots: &[Scalar], values: &[Value], x: Scalar) -> Scalar {
    let term = |value: &Value| {
        let others = || roots.iter().filter(|root| **root != roots[value.index]);
        let below: Scalar = others().map(|root| roots[value.index] - root).product();
        others().map(|root| x - root).product::<Scalar>() * below.invert().unwrap() * value.tag
    };
    values.iter().map(term).sum()
}

kernel_tests! {
    fn the_polynomial_is_zero_at_empty_indices_and_both_methods_prove_its_values<K>() {
        let (tau, domain) = (scalars(1, 1)[0], || Fourier::new(5));
        let reference = Dealer::new().in_g1(&reference_logarithms(&domain(), &tau));
        let (kzg, roots) = (Kzg::load(domain(), &reference).unwrap(), domain().roots().to_vec());
        // The first two are summed directly, and the others go through the transform.
        for size in [1, 9, 21, 32] {
            let tags = scalars(size, 2).into_iter().enumerate();
            let values: Vec<_> = tags.map(|(n, tag)| Value { index: (n * 7 + 3) % 32, tag }).collect();
            let at_tau = evaluate(&roots, &values, tau);
            assert_eq!(kzg.commit::<K>(&values), g1(at_tau));
            let proof = |value: &Value| {
                g1((at_tau - value.tag) * (tau - roots[value.index]).invert().unwrap())
            };
            let proofs = kzg.prove::<K>(&values, &Cancel::default()).unwrap();
            assert_eq!(unpack_all::<_, Affine<Fp>>(&proofs)[..size], values.iter().map(proof).collect::<Vec<_>>());
        }
    }
}

#[test]
fn two_keys_of_one_epoch_open_its_other_ciphertexts_so_the_rules_allow_one_batch() {
    let chain = chain("cgpw");
    let sealed = [1, 2, 3].map(|number| chain.seal_at(number, 0));
    let [first, second, victim] = [0, 1, 2].map(|n| chain.block(n as u8, &sealed[n..=n]));
    let [a, b, wanted] = [&first, &second, &victim].map(|block| values(&block.batch)[0].tag);
    let keys = [&first, &second].map(|block| {
        G1Affine::from_compressed(block.open().opening.0[16..].try_into().unwrap()).unwrap()
    });
    let open_victim = |key: G1Affine| {
        let opening = Opening([&[0; 16][..], &key.to_compressed()].concat().into());
        chain.node.replay(&victim.batch, &opening).map(|opened| opened.plaintexts)
    };
    assert_eq!(keys.map(open_victim), [Err(InvalidOpening), Err(InvalidOpening)]);
    let blend = (wanted - b) * (a - b).invert().unwrap();
    let forged = keys[0] * blend + keys[1] * (Scalar::ONE - blend);
    assert_eq!(open_victim(forged.into()), Ok(vec![Some(Chain::message(3))]));

    // These were made for the epoch from 750 to 1,000 ms.
    for (last_batch, is_taken) in [(749, true), (750, false), (899, false)] {
        let time = BatchTime { block: ms(900), last_batch: ms(last_batch) };
        assert_eq!(chain.taken(time, &sealed[1..2]), [is_taken]);
    }
}

#[test]
fn a_ciphertext_is_taken_only_in_its_epoch_and_only_first_at_its_index() {
    let chain = chain("cgpw");
    let sealed = [(0, 5), (1, 5), (2, 6)].map(|(number, index)| chain.seal_at(number, index));
    let taken =
        |micros| chain.taken(BatchTime { block: Timestamp(micros), last_batch: ms(0) }, &sealed);
    assert_eq!([749_999, 1_000_000].map(taken), [[false; 3]; 2]);
    assert_eq!([750_000, 999_999].map(taken), [[true, false, true]; 2]);
    assert_eq!(chain.time().block, Timestamp(999_999));
}

#[test]
fn a_wallet_whose_view_is_an_idle_interval_old_aims_at_an_epoch_that_has_not_begun() {
    let chain = chain("cgpw");
    for seen in [10_000, 10_001, 10_249] {
        let time = BatchTime { block: ms(seen), last_batch: ms(seen) };
        let bytes = chain.encryptor.encrypt(b"", b"", time, &mut seeded(0)).into();
        let sealed = [Labelled { label: b""[..].into(), bytes }];
        // The leader finds nothing to propose, and is told when to look again.
        let now = BatchTime { block: ms(seen + 500), ..time };
        let later = BatchTime { block: chain.node.rules_change_at(now), last_batch: now.block };
        assert_eq!(later.block, ms(10_750));
        assert_eq!([now, later].map(|time| chain.taken(time, &sealed)), [[false], [true]]);
    }
}

#[test]
fn the_parameters_set_the_epoch_and_its_lead() {
    assert_eq!(chain("cgpw:epoch-ms=100,lead-ms=0").time().block, Timestamp(199_999));
    assert_eq!(chain("cgpw:epoch-ms=2000").time().block, Timestamp(3_999_999));
}

#[test]
fn a_ciphertext_adds_490_bytes_and_a_share_is_one_point() {
    let chain = chain("cgpw");
    assert_eq!(chain.seal(0).bytes.len(), 490);
    assert_eq!(chain.block_of(0, 4).shares([0])[0].1.0.len(), 48);
}
