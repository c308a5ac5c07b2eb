//! Timing the phases through the interface that a node uses.

use std::{collections::BTreeMap, hint::black_box, sync::Arc, time::Instant};

use anyhow::{Context as _, ensure};
use blstrs::{G1Affine, G2Affine, pairing};
use group::CurveAffine;
use rand::RngExt;
use rayon::prelude::*;
use sotto_crypto::{
    Batch, BatchTime, Cancel, Context, Decryptor, Encryptor, KernelChoice, Labelled, Setup, Sharer,
    Sharing,
};
use sotto_types::{BlockId, ValidatorId, Weight};

use super::report::{Phases, Report, SetupTimes, Traffic};
use crate::{machine, progress};

const PLAINTEXT_BYTES: usize = 128;
const PAIRINGS_PER_RUN: usize = 21;

struct Committee<'a> {
    encryptor: &'a dyn Encryptor,
    node: &'a dyn Decryptor,
    quorum: &'a [(ValidatorId, Arc<dyn Sharer>)],
}

struct Run {
    ms: Phases,
    ciphertext_overhead_bytes: usize,
    batch: Batch,
}

/// Works on the current rayon pool, and fails if any plaintext comes out wrong.
pub fn measure(setup: &Setup, batch: usize, runs: usize) -> anyhow::Result<Report> {
    let kernel = KernelChoice::selected()?;
    let progress = progress::bar(setup.backend.to_string(), runs as u64 + 2);
    progress.tick();
    let (keys, deal) = timed(|| setup.deal(&mut rand::rng()));
    let keys = keys?;
    let (node, load) = timed(|| setup.decryptor(&keys.decryption_key));
    let node = node?;
    let (encryptor, prepare_encryption) = timed(|| setup.encryptor(&keys.encryption_key));
    let sharers = (setup.weights.iter().zip(&keys.secret_keys))
        .map(|((validator, _), secret)| Ok((validator, node.sharer(validator, secret)?)))
        .collect::<anyhow::Result<Vec<_>>>()?;
    let weight_before = |end: usize| setup.weights.sum(sharers[..end].iter().map(|(id, _)| *id));
    let needed = (0..sharers.len()).filter(|&end| weight_before(end) < setup.weights.quorum());
    let quorum = &sharers[..needed.count()];
    let committee = Committee { encryptor: &*encryptor?, node: &*node, quorum };
    progress.inc(1);

    // A node checks and builds its tables once, in the first batch of each size.
    let first = committee.run(batch)?;
    progress.inc(1);
    let (mut samples, mut pairings) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        samples.push(committee.run(batch)?.ms);
        let (p, q) = (G1Affine::generator(), G2Affine::generator());
        pairings.extend((0..PAIRINGS_PER_RUN).map(|_| timed(|| pairing(black_box(&p), &q)).1));
        progress.inc(1);
    }

    // A share's length follows from its sender's weight.
    let mut lengths = BTreeMap::<Weight, usize>::new();
    let share_bytes = sharers.iter().map(|(validator, sharer)| {
        let length = lengths.entry(setup.weights.of(*validator));
        *length.or_insert_with(|| sharer.share(&first.batch).0.len())
    });
    let mut share_bytes: Vec<usize> = share_bytes.collect();
    share_bytes.sort_unstable();
    let largest = share_bytes[share_bytes.len() - 1];

    let pairing_ms = median(pairings);
    let ms = Phases::from_fn(|phase| median(samples.iter().map(phase).collect()));
    Ok(Report {
        backend: setup.backend.to_string(),
        kernel: kernel.name(),
        cpu: machine::cpu_name(),
        batch,
        max_batch: setup.max_batch,
        threads: rayon::current_num_threads(),
        validators: setup.weights.validators(),
        total_weight: setup.weights.total().0,
        rounding: None,
        shares_combined: quorum.len(),
        runs,
        plaintext_bytes: PLAINTEXT_BYTES,
        ciphertext_overhead_bytes: first.ciphertext_overhead_bytes,
        share_bytes: largest,
        bytes_per_validator: Traffic {
            sent: largest * (sharers.len() - 1),
            received: share_bytes[1..].iter().sum(),
        },
        fast_path: node.sharing() != Sharing::SlowPath,
        encryption_key_bytes: keys.encryption_key.len(),
        decryption_key_bytes: keys.decryption_key.len(),
        pairing_ms,
        pairings_per_ciphertext: Phases::from_fn(|phase| phase(&ms) / batch as f64 / pairing_ms),
        ms,
        setup_ms: SetupTimes {
            deal,
            load,
            prepare_encryption,
            first_decryption: first.ms.decryption,
        },
        quoted: setup.backend.backend().quoted(setup, batch),
    })
}

impl Committee<'_> {
    fn run(&self, size: usize) -> anyhow::Result<Run> {
        let (node, time) = (self.node, BatchTime::default());
        let plaintexts: Vec<[u8; PLAINTEXT_BYTES]> =
            (0..size).map(|_| rand::rng().random()).collect();
        let seal = |(index, plaintext): (usize, &[u8; PLAINTEXT_BYTES])| {
            let label = index.to_le_bytes();
            // As in the papers' timings, no ciphertext loses its place to a collision.
            let bytes = self.encryptor.encrypt_at(&label, plaintext, time, index, &mut rand::rng());
            Labelled { label: label[..].into(), bytes: bytes.into() }
        };
        let (sealed, encrypt) =
            timed(|| plaintexts.par_iter().enumerate().map(seal).collect::<Vec<_>>());
        let (verdicts, verify) = timed(|| node.verify(&sealed));
        let context = Context { block: BlockId(rand::rng().random()), ..Context::default() };
        let time = BatchTime { block: self.encryptor.expiry(time), ..time };
        let batch =
            Batch { context, time, ciphertexts: verdicts.into_iter().collect::<Result<_, _>>()? };

        let (shares, share_times): (Vec<_>, _) = (self.quorum.iter())
            .map(|(validator, sharer)| timed(|| (*validator, sharer.share(&batch))))
            .unzip();
        let share = median(share_times);
        let (precomputed, precompute) = timed(|| node.precompute(&batch, &Cancel::default()));
        let precomputed =
            precomputed.context("the precomputation stopped without being cancelled")?;
        let (key, combine) = timed(|| node.combine(&batch, &precomputed, &shares));
        let key = key?;
        let (opened, open) = timed(|| node.open(&batch, &precomputed, &key));
        let (replayed, replay) = timed(|| node.replay(&batch, &opened.opening));

        let expected: Vec<_> =
            plaintexts.iter().map(|plaintext| Some(plaintext.to_vec())).collect();
        ensure!(opened.plaintexts == expected, "opening gave a wrong plaintext");
        ensure!(replayed?.plaintexts == expected, "replaying gave a wrong plaintext");
        let decryption = share + precompute + combine + open;
        Ok(Run {
            ms: Phases { encrypt, verify, share, precompute, combine, open, decryption, replay },
            ciphertext_overhead_bytes: sealed[0].bytes.len() - PLAINTEXT_BYTES,
            batch,
        })
    }
}

/// The result of `work`, and the milliseconds that it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = black_box(work());
    (result, start.elapsed().as_secs_f64() * 1e3)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
}
