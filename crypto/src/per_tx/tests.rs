//! What is particular to `per-tx`; `conformance` has the rest.

use blstrs::{G1Affine, G1Projective};
use group::Group;
use sotto_types::{ValidatorId, Weight, Weights};

use crate::{
    CombineError, Setup, Share,
    testing::{Chain, seeded},
};

fn chain(weights: &[u32], max_batch: usize) -> Chain {
    Chain::on_every_kernel("per-tx".parse().unwrap(), weights, max_batch).next().unwrap()
}

#[test]
fn a_ciphertext_adds_128_bytes_and_a_share_has_a_point_for_each_ciphertext_and_unit() {
    let chain = chain(&[1, 3], 5);
    assert_eq!(chain.seal(0).bytes.len(), 128);
    let lengths = chain.block_of(0, 5).shares(0..2).into_iter().map(|(_, share)| share.0.len());
    assert_eq!(lengths.collect::<Vec<_>>(), [5 * 48, 15 * 48]);
}

#[test]
fn each_position_in_a_block_has_a_mask_of_its_own() {
    let chain = chain(&[1; 4], 2);
    let share = chain.block(0, &[chain.seal(1), chain.seal(1)]).shares([0]).remove(0).1.0;
    assert_ne!(share[..48], share[48..]);
}

#[test]
fn errors_that_cancel_across_ciphertexts_are_still_pinned_on_their_sender() {
    let chain = chain(&[1; 4], 2);
    let block = chain.block_of(0, 2);
    let mut shares = block.shares(0..3);
    let errors = [G1Projective::generator(), -G1Projective::generator()];
    let points = shares[1].1.0.as_chunks().0.iter().zip(errors);
    let shifted = points.flat_map(|(point, error)| {
        (error + G1Affine::from_compressed(point).unwrap()).to_compressed()
    });
    shares[1].1 = Share(shifted.collect::<Vec<_>>().into());
    assert_eq!(block.combine(&shares).err(), Some(CombineError::Blame(vec![ValidatorId(1)])));
}

#[test]
fn shares_too_long_to_send_are_refused_before_any_work() {
    let weights = Weights::new(vec![Weight(65), Weight(1)]).unwrap();
    let setup = Setup { backend: "per-tx".parse().unwrap(), weights, max_batch: 512 };
    let message = setup.deal(&mut seeded(0)).err().unwrap().to_string();
    assert!(message.contains("largest weight (65)") && message.contains("32768"), "{message}");
}
