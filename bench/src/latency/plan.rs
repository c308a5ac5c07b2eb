//! From settings to the list of runs. Everything is checked before the first run starts.

use std::time::Duration;

use anyhow::{bail, ensure};
use sotto_crypto::{BackendSpec, Setup};
use sotto_deploy::{FOUR_REGIONS, Topology, TopologyArgs};
use sotto_ledger::Parameters;
use sotto_types::{ValidatorId, Weights};

use super::{
    Load,
    scenario::{Scenario, Source, Switches},
    settings::{Regions, Settings},
};
use crate::machine;

const MAX_RUNS: usize = 2000;
/// Each is held in memory from its sealing to its sending.
const MAX_TRANSACTIONS: u64 = 2_000_000;
/// All that can be chosen for a chain that is running already.
const DEPLOYED_SETTINGS: [&str; 5] = ["rate", "duration", "warm_up", "drain", "repeats"];
const SIMULATION_SETTINGS: [&str; 3] = ["jitter", "bandwidth", "costs"];

pub(super) struct Plan {
    /// With the defaults filled in.
    pub settings: Settings,
    pub repeats: u32,
    pub seed: u32,
    pub slow_by: Duration,
    pub jitter: Duration,
    pub bandwidth: u32,
    /// One for each rate.
    pub loads: Vec<Load>,
}

/// One variant in one scenario.
#[derive(Clone)]
pub(super) struct Case {
    pub scenario: Scenario,
    pub switches: Switches,
    pub load: Load,
    pub chain: Target,
}

#[derive(Clone)]
pub(super) enum Target {
    New(Topology),
    /// Its position among the deployed chains.
    Deployed(usize, BackendSpec),
}

impl Plan {
    pub fn new(mut settings: Settings, is_deployed: bool) -> anyhow::Result<Self> {
        let check = settings.check_simulation;
        let simulates = settings.simulate || check;
        for key in settings.given()?.keys().map(String::as_str) {
            let flag = key.replace('_', "-");
            if is_deployed && !DEPLOYED_SETTINGS.contains(&key) {
                bail!("--{flag} cannot be used with --rpc, which takes each chain as it is");
            }
            ensure!(simulates || !SIMULATION_SETTINGS.contains(&key), "--{flag} needs --simulate");
        }
        let s = &mut settings;
        fill(&mut s.rate, if check { 20 } else { 200 });
        let duration_s = *s.duration.get_or_insert(if check { 10 } else { 20 });
        let (warm_up_s, drain_s) = (*s.warm_up.get_or_insert(4), *s.drain.get_or_insert(30));
        let loads: Vec<_> =
            s.rate.iter().map(|&rate| Load { rate, warm_up_s, duration_s, drain_s }).collect();
        let most = loads.iter().map(Load::slots).max().unwrap_or(0);
        ensure!(
            most <= MAX_TRANSACTIONS,
            "this load has {most} transactions; the limit is {MAX_TRANSACTIONS}"
        );
        if !is_deployed {
            fill_chain(s)?;
        }
        if simulates {
            // The links that real processes are given have none.
            s.jitter.get_or_insert(if check { 0.0 } else { 0.5 });
            s.bandwidth.get_or_insert(10_000);
        }
        Ok(Self {
            repeats: *s.repeats.get_or_insert(1),
            seed: s.seed.unwrap_or(1),
            slow_by: Duration::from_millis(s.slow_by.unwrap_or_default().into()),
            jitter: Duration::from_secs_f64(s.jitter.unwrap_or_default() / 1000.0),
            bandwidth: s.bandwidth.unwrap_or_default(),
            loads,
            settings,
        })
    }

    /// For each scenario, its variants.
    pub fn cases(&self) -> anyhow::Result<Vec<Vec<Case>>> {
        let s = &self.settings;
        let sources: &[Source] = match (s.check_simulation, s.simulate) {
            (true, _) => &[Source::Measured, Source::Simulated],
            (_, true) => &[Source::Simulated],
            _ => &[Source::Measured],
        };
        let variants = self.variants();
        let lengths = [
            sources.len(),
            s.regions.len(),
            s.validators.len(),
            s.block_size.len(),
            s.block_interval.len(),
            s.cores.len().max(1),
            s.crashed.len(),
            s.slow.len(),
            self.loads.len(),
        ];
        let count = lengths.into_iter().fold(1, usize::saturating_mul);
        self.check_size(count.saturating_mul(variants.len()))?;

        let mut shapes: Vec<([usize; 4], Topology)> = Vec::new();
        let mut cases = Vec::new();
        for number in 0..count {
            let [source, regions, validators, size, interval, cores, crashed, slow, load] =
                digits(number, lengths);
            let key = [regions, validators, size, interval];
            if shapes.last().is_none_or(|(last, _)| *last != key) {
                shapes.push((key, self.shape(key)?));
            }
            let (shape, load) = (&shapes[shapes.len() - 1].1, self.loads[load]);
            let scenario = Scenario {
                source: sources[source],
                validators: shape.validators(),
                regions: shape.geography.regions().iter().take(shape.nodes()).cloned().collect(),
                rate: load.rate,
                block_size: s.block_size[size],
                block_interval_ms: s.block_interval[interval],
                cores: s.cores.get(cores).copied(),
                crashed: s.crashed[crashed],
                slow: s.slow[slow],
            };
            let weights = Weights::new(shape.weights.clone())?;
            check_faults(&scenario, &weights)?;
            for (backend, _) in &variants {
                let (backend, max_batch) = (backend.clone(), scenario.block_size as usize);
                Setup { backend, weights: weights.clone(), max_batch }.check()?;
            }
            let case = |(backend, switches): &(BackendSpec, Switches)| Case {
                scenario: scenario.clone(),
                switches: *switches,
                load,
                chain: Target::New(Topology { backend: backend.clone(), ..shape.clone() }),
            };
            cases.push(variants.iter().map(case).collect());
        }
        Ok(cases)
    }

    pub fn check_size(&self, cases: usize) -> anyhow::Result<()> {
        let runs = cases.saturating_mul(self.repeats as usize);
        ensure!(runs <= MAX_RUNS, "this sweep has {runs} runs; the limit is {MAX_RUNS}");
        Ok(())
    }

    /// Each case with its repeat. The variants of a scenario run next to each other, and every
    /// other time backwards, so that a machine that drifts treats them all alike.
    pub fn order(&self, cases: &[Vec<Case>]) -> Vec<(u32, Case)> {
        let mut order = Vec::new();
        for repeat in 0..self.repeats {
            for variants in cases {
                let first = order.len();
                order.extend(variants.iter().map(|case| (repeat, case.clone())));
                if repeat % 2 == 1 {
                    order[first..].reverse();
                }
            }
        }
        order
    }

    /// The baseline has no shares and nothing to precompute, so it takes no switches.
    fn variants(&self) -> Vec<(BackendSpec, Switches)> {
        let Settings { backends, shares, precompute, .. } = &self.settings;
        let mut variants = Vec::new();
        for backend in backends.iter().flat_map(|backends| &backends.0) {
            for (&shares, &precompute) in
                precompute.iter().flat_map(|precompute| shares.iter().map(move |s| (s, precompute)))
            {
                let switches = Some(Switches { shares, precompute });
                let switches = switches.filter(|_| backend.backend().conceals());
                variants.push((backend.clone(), switches.unwrap_or_default()));
            }
        }
        drop_repeated(&mut variants);
        variants
    }

    fn shape(&self, [regions, validators, size, interval]: [usize; 4]) -> anyhow::Result<Topology> {
        let s = &self.settings;
        let args = TopologyArgs {
            validators: Some(s.validators[validators]),
            regions: s.regions[regions].0.clone(),
            rtt: s.rtt.clone(),
            stakes: s.stakes.clone(),
            total_weight: s.total_weight,
            block_size: Some(s.block_size[size]),
            block_interval: Some(s.block_interval[interval]),
        };
        args.topology(&FOUR_REGIONS)
    }
}

impl Case {
    pub fn backend(&self) -> &BackendSpec {
        match &self.chain {
            Target::New(topology) => &topology.backend,
            Target::Deployed(_, backend) => backend,
        }
    }
}

fn fill_chain(s: &mut Settings) -> anyhow::Result<()> {
    let (check, usual) = (s.check_simulation, Parameters::default());
    if s.backends.is_none() {
        s.backends = Some(if check { "all" } else { "btx,plaintext" }.parse()?);
    }
    // Which regions a file of round trips implies is the topology's to say.
    let implied = TopologyArgs { rtt: s.rtt.clone(), ..TopologyArgs::default() };
    let implied = if s.regions.is_empty() { Some(implied.topology(&FOUR_REGIONS)?) } else { None };
    s.regions.extend(implied.map(|topology| Regions(topology.geography.regions().into())));
    drop_repeated(&mut s.regions);
    fill(&mut s.validators, 4);
    fill(&mut s.block_size, if check { 64 } else { usual.max_block_envelopes });
    fill(&mut s.block_interval, usual.block_interval_ms);
    fill(&mut s.crashed, 0);
    fill(&mut s.slow, 0);
    fill(&mut s.shares, Default::default());
    fill(&mut s.precompute, Default::default());
    drop_repeated(&mut s.cores);
    if s.simulate {
        fill(&mut s.cores, machine::cores());
    }
    s.slow_by.get_or_insert(100);
    s.seed.get_or_insert(1);
    Ok(())
}

fn check_faults(scenario: &Scenario, weights: &Weights) -> anyhow::Result<()> {
    let Scenario { validators, crashed, slow, .. } = *scenario;
    ensure!(
        crashed + slow <= validators,
        "{crashed} crashed and {slow} slow validators are more than the {validators} there are"
    );
    let down = weights.sum(scenario.faulty().0.into_iter().map(|index| ValidatorId(index as u16)));
    ensure!(
        down <= weights.tolerated(),
        "with {crashed} of {validators} validators crashed there is no quorum: less than a third \
         of the weight may be down"
    );
    Ok(())
}

fn fill<T: PartialEq>(values: &mut Vec<T>, default: T) {
    drop_repeated(values);
    if values.is_empty() {
        values.push(default);
    }
}

pub(crate) fn drop_repeated<T: PartialEq>(values: &mut Vec<T>) {
    for value in std::mem::take(values) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
}

/// `number` in the mixed radix `lengths`, the last digit changing fastest.
fn digits<const N: usize>(mut number: usize, lengths: [usize; N]) -> [usize; N] {
    let mut digits = [0; N];
    for (digit, length) in digits.iter_mut().zip(lengths).rev() {
        (*digit, number) = (number % length, number / length);
    }
    digits
}
