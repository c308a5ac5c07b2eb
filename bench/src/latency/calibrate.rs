//! Measuring, on this machine, what the simulation charges.

use std::{
    collections::BTreeMap,
    hint::black_box,
    io::Write,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use sotto_crypto::{Batch, BatchTime, Cancel, Labelled, SecretKey, Sharer, Sharing};
use sotto_ledger::{Action, Address, Allocation, Amount, Content, Ledger, Revealed};
use sotto_sim::timed::{BatchCosts, Costs, JobCost, Scheme};
use sotto_types::{
    Digest, Ed25519, PublicKey, Signer, SigningKey, Statement, Timestamp, ValidatorId, Verifier,
    Weight, Weights,
};

use super::statistics::round;
use crate::{load::MAX_SENDERS, machine::CpuTime, progress};

const MAX_SAMPLES: usize = 7;
/// A job is timed again only while its samples have taken less than this.
const TIME_FOR_EACH: Duration = Duration::from_millis(100);
/// A node's threads are asleep when a job comes, and waking them is part of its cost.
const REST: Duration = Duration::from_micros(500);

/// What is the same for every backend. It is measured once, or its noise would count as overhead.
pub(super) struct Common {
    signature_check_us: f64,
    fsync_us: f64,
    write_mb_us: f64,
    ledger: Ledger,
    execute_us: BTreeMap<usize, f64>,
}

struct Bench<'a> {
    scheme: &'a Scheme,
    /// A quorum, from validator 0 on.
    sharers: Vec<(ValidatorId, Arc<dyn Sharer>)>,
    alone: ThreadPool,
    spread: Option<ThreadPool>,
    signature_check_us: f64,
}

/// Times batches of 1, 2, 4, .. envelopes, up to `largest` or as many as the scheme's rules take.
pub(super) fn measure(
    common: &mut Common,
    scheme: &Scheme,
    secrets: &[SecretKey],
    weights: &Weights,
    largest: usize,
    threads: usize,
) -> anyhow::Result<Costs> {
    let (mut sharers, mut weight) = (Vec::new(), Weight(0));
    for (validator, own) in weights.iter() {
        if weight < weights.quorum() {
            sharers.push((
                validator,
                scheme.decryptor.sharer(validator, &secrets[validator.index()])?,
            ));
            weight += own;
        }
    }
    let (labelled, full) = fill_batch(scheme, largest)?;
    scheme.decryptor.warm_up(labelled.len());
    let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).build();
    let bench = Bench {
        scheme,
        sharers,
        alone: pool(1)?,
        spread: (threads > 1).then(|| pool(threads)).transpose()?,
        signature_check_us: common.signature_check_us,
    };
    let doubled = |&size: &usize| (size < labelled.len()).then(|| (2 * size).min(labelled.len()));
    let sizes: Vec<_> = std::iter::successors(Some(1), doubled).collect();
    let bar = progress::bar("measuring costs", sizes.iter().sum::<usize>() as u64);
    let mut batches = Vec::new();
    for size in sizes {
        let batch = Batch { ciphertexts: full.ciphertexts[..size].into(), ..full.clone() };
        let costs = bench.batch(&labelled[..size], &batch)?;
        batches.push(BatchCosts { execute_us: common.execute_us(size), ..costs });
        bar.inc(size as u64);
    }
    Ok(Costs {
        threads,
        signature_check_us: bench.signature_check_us,
        fsync_us: common.fsync_us,
        write_mb_us: common.write_mb_us,
        ciphertext_overhead_bytes: labelled[0].bytes.len() - transfer(0).to_plaintext().len(),
        batches,
    })
}

impl Common {
    pub fn measure() -> anyhow::Result<Self> {
        let (fsync_us, large_us) = (write_us(512)?, write_us(250_000)?);
        let account = |index| Allocation::new(address(index), Amount::tokens(1000));
        Ok(Self {
            signature_check_us: signature_check_us(),
            fsync_us,
            write_mb_us: round(4.0 * (large_us - fsync_us).max(0.0)),
            ledger: Ledger::new(&(0..MAX_SENDERS as usize).map(account).collect::<Vec<_>>()),
            execute_us: BTreeMap::new(),
        })
    }

    fn execute_us(&mut self, size: usize) -> f64 {
        let revealed = |sender| Revealed {
            id: Default::default(),
            sender: address(sender),
            nonce: Default::default(),
            fee: Amount(1),
            content: Content::Action(transfer(sender + 1)),
        };
        let (block, ledger) = (Vec::from_iter((0..size).map(revealed)), &mut self.ledger);
        let measure = || median_us(|| (ledger.execute(block.clone()), ledger.root())).0;
        *self.execute_us.entry(size).or_insert_with(measure)
    }
}

impl Bench<'_> {
    fn batch(&self, labelled: &[Labelled], batch: &Batch) -> anyhow::Result<BatchCosts> {
        let node = &*self.scheme.decryptor;
        let sharers = if node.sharing() == Sharing::None { &[][..] } else { &self.sharers };
        let shares: Vec<_> = sharers.par_iter().map(|(id, own)| (*id, own.share(batch))).collect();
        let (precompute, precomputed) = self.job(|| node.precompute(batch, &Cancel::default()));
        let precomputed = precomputed.context("the precomputation gave up")?;
        let (open, opened) = self.job(|| {
            let key = node.combine(batch, &precomputed, &shares);
            key.map(|key| node.open(batch, &precomputed, &key))
        });
        let opened = opened?;
        ensure!(opened.plaintexts.iter().all(Option::is_some), "a ciphertext did not decrypt");

        // A node checks the signatures of 32 envelopes on one thread.
        let (size, threads) =
            (labelled.len(), self.spread.as_ref().map_or(1, ThreadPool::current_num_threads));
        let (proofs, _) = self.job(|| node.verify(labelled));
        let with_signatures = |us, count: usize| round(us + count as f64 * self.signature_check_us);
        Ok(BatchCosts {
            envelopes: size,
            check: JobCost {
                alone_us: with_signatures(proofs.alone_us, size),
                spread_us: with_signatures(proofs.spread_us, size.min(32).max(size / threads)),
            },
            share: self.job(|| self.sharers[0].1.share(batch)).0,
            precompute,
            open,
            replay: self.job(|| node.replay(batch, &opened.opening)).0,
            execute_us: 0.0,
            share_bytes: shares.first().map_or(0, |(_, share)| share.0.len()),
        })
    }

    fn job<T: Send>(&self, work: impl Fn() -> T + Sync) -> (JobCost, T) {
        let (alone_us, result) = median_us(|| self.alone.install(&work));
        let spread = self.spread.as_ref().map(|pool| median_us(|| pool.install(&work)).0);
        (JobCost { alone_us, spread_us: spread.unwrap_or(alone_us) }, result)
    }
}

/// How busy the machine is while this program rests.
pub(super) fn other_load() -> Option<f64> {
    let start = CpuTime::now()?;
    thread::sleep(Duration::from_millis(200));
    Some(round(CpuTime::now()?.busy_since(start)))
}

/// As a leader would fill it, from senders who know nothing of each other.
fn fill_batch(scheme: &Scheme, size: usize) -> anyhow::Result<(Vec<Labelled>, Batch)> {
    let now = Timestamp::now();
    let (sealed_at, plaintext) =
        (BatchTime { block: now, last_batch: now }, transfer(0).to_plaintext());
    let expiry = Some(scheme.encryptor.expiry(sealed_at)).filter(|at| *at != Timestamp::NEVER);
    let time = BatchTime { block: expiry.unwrap_or(now), last_batch: Timestamp(0) };
    let mut rules = scheme.decryptor.batch_rules(time);
    let (mut labelled, mut ciphertexts) = (Vec::new(), Vec::new());
    for attempt in 0..4 {
        let seal = |number: usize| {
            let label = [attempt, number].map(usize::to_le_bytes).concat();
            let bytes = scheme.encryptor.encrypt(&label, &plaintext, sealed_at, &mut rand::rng());
            Labelled { label: label.into(), bytes: bytes.into() }
        };
        let fresh: Vec<_> = (labelled.len()..size).into_par_iter().map(seal).collect();
        let verdicts = if fresh.is_empty() { Vec::new() } else { scheme.decryptor.verify(&fresh) };
        for (sealed, verdict) in fresh.into_iter().zip(verdicts) {
            let ciphertext = verdict?;
            if rules.try_add(&ciphertext) {
                labelled.push(sealed);
                ciphertexts.push(ciphertext);
            }
        }
    }
    ensure!(!labelled.is_empty(), "the scheme's batch rules take no ciphertext");
    Ok((labelled, Batch { context: Default::default(), time, ciphertexts }))
}

fn signature_check_us() -> f64 {
    const CHECKS: usize = 32;
    let key = SigningKey::generate(&mut rand::rng());
    let statement = Statement::new(Default::default(), "calibration", &[0_u64; 5]);
    let (public, signature) = (key.public_key(), key.sign(&statement));
    let check = |_: &usize| Ed25519.verify(black_box(&public), &statement, &signature);
    round(median_us(|| (0..CHECKS).filter(check).count()).0 / CHECKS as f64)
}

fn address(account: usize) -> Address {
    Address(PublicKey(Digest::of("sotto calibration", &(account as u64)).0))
}

fn transfer(to: usize) -> Action {
    Action::Transfer { to: address(to), amount: Amount(1), memo: Default::default() }
}

/// In the folder where real runs keep their chains.
fn write_us(bytes: usize) -> anyhow::Result<f64> {
    let (mut file, record) = (tempfile::tempfile()?, vec![1; bytes]);
    let (time_us, written) = median_us(|| file.write_all(&record).and_then(|()| file.sync_data()));
    written.context("cannot time a write to the temporary folder").map(|()| time_us)
}

/// Also gives the last result.
fn median_us<T>(mut work: impl FnMut() -> T) -> (f64, T) {
    let mut samples = Vec::new();
    loop {
        thread::sleep(REST);
        let start = Instant::now();
        let result = black_box(work());
        samples.push(start.elapsed());
        if samples.len() == MAX_SAMPLES || samples.iter().sum::<Duration>() > TIME_FOR_EACH {
            samples.sort_unstable();
            return (round(samples[(samples.len() - 1) / 2].as_secs_f64() * 1e6), result);
        }
    }
}
