//! One run in the simulator, under the same load as a real one.

use std::{
    collections::{HashMap, VecDeque},
    iter,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use rand::{SeedableRng, rngs::StdRng};
use serde::{Deserialize, Serialize};
use sotto_api::{ExecutedBlock, ExecutedTransaction};
use sotto_client::Exit;
use sotto_crypto::{BackendSpec, KernelChoice, SecretKey, Setup};
use sotto_deploy::Topology;
use sotto_replica::{ArchivedBlock, Timeline};
use sotto_server::records;
use sotto_sim::timed::{Costs, Design, Hardware, Scheme, Simulation, Usage};
use sotto_types::{Timestamp, TxId, Weight, Weights};
use tokio::sync::watch;

use super::{
    Load, Run, Traffic, calibrate,
    figures::{Detail, Observed},
    plan::{Case, Plan},
    timeline::Chronicle,
};
use crate::{
    load::{
        Clock, LEAST_PAUSE, MAX_SENDERS, Offer, Perishable, Reply, Schedule, Senders, Source,
        Tallied, Tally, Transfers,
    },
    machine, progress,
};

/// For the chain to start, before the load does.
const LEAD_IN: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// Keys take long to deal, and tens of megabytes to keep.
const KEYS_KEPT: usize = 8;

/// Costs, and what they were measured for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    #[serde(flatten)]
    pub committee: Committee,
    pub cpu: String,
    pub kernel: String,
    /// The part of the machine that other programs were using just before, from 0 to 1.
    pub other_load: Option<f64>,
    pub costs: Costs,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Committee {
    backend: BackendSpec,
    weights: Vec<Weight>,
    block_size: u32,
}

pub(super) struct Simulator {
    plan: Arc<Plan>,
    /// If given, none are measured.
    saved: Option<Vec<Calibration>>,
    pub used: Vec<Calibration>,
    common: Option<calibrate::Common>,
    keys: VecDeque<(Committee, Scheme, Vec<SecretKey>)>,
}

/// The load's side of a simulation. A node is a position in `running`.
struct Driver {
    simulation: Simulation,
    running: Vec<usize>,
    time: Arc<AtomicU64>,
    source: Perishable,
    tally: Tally,
    next_slot: u64,
    unanswered: HashMap<TxId, Offer>,
    first_nodes_blocks: watch::Sender<Vec<ExecutedBlock>>,
    chronicle: Chronicle,
}

impl Simulator {
    pub fn new(plan: Arc<Plan>, saved: Option<Vec<Calibration>>) -> Self {
        Self { plan, saved, used: Vec::new(), common: None, keys: VecDeque::new() }
    }

    pub fn run(
        &mut self,
        case: &Case,
        topology: &Topology,
        repeat: u32,
    ) -> anyhow::Result<(Run, Detail)> {
        let hardware = self.hardware(case, topology);
        let (scheme, Calibration { costs, kernel, .. }) =
            self.calibrated(topology, hardware.cores)?;
        let (running, cores) = (hardware.running.clone(), hardware.cores);
        let simulation = Simulation::start(Design {
            weights: Weights::new(topology.weights.clone())?,
            parameters: topology.parameters,
            options: case.switches.options(),
            wallets: case.load.slots().min(MAX_SENDERS) as usize,
            scheme,
            costs: costs.into(),
            hardware,
            seed: u64::from(self.plan.seed) << 32 | u64::from(repeat),
        })?;
        let mut driver = Driver::new(simulation, running, topology, case.load)?;
        let [before, after] = driver.run(case.load)?;

        let duration_s = case.load.duration_s;
        let sent = |usage: &Usage| Traffic::from(usage.sent_bytes.map(|bytes| bytes as f64));
        let traffic = sent(&after).rate_since(sent(&before), driver.running.len(), duration_s);
        let busiest = |of: fn(&Usage) -> &[f64]| {
            let work_us = of(&after).iter().zip(of(&before)).map(|(end, start)| end - start);
            work_us.fold(0.0, f64::max) / 1e6 / f64::from(duration_s)
        };
        let busy = (busiest(|u| &u.work_us) / cores as f64).max(busiest(|u| &u.vote_checks_us));
        let Driver { tally, chronicle, .. } = driver;
        let (cpu_busy, traffic) = (Some(busy.min(1.0)), Some(traffic));
        Observed { tally, chronicle, kernel, cpu_busy, traffic }
            .figures(topology.backend.clone(), case.load)
    }

    fn hardware(&self, Case { scenario, .. }: &Case, topology: &Topology) -> Hardware {
        let ((crashed, slow), all) = (scenario.faulty(), 0..scenario.validators);
        let delays_from = |from| {
            let lateness = if slow.contains(&from) { self.plan.slow_by } else { Duration::ZERO };
            all.clone().map(|to| topology.geography.delay(from, to) + lateness).collect()
        };
        Hardware {
            running: all.clone().filter(|node| !crashed.contains(node)).collect(),
            delays: all.clone().map(delays_from).collect(),
            jitter: self.plan.jitter,
            uplink_mbit_per_s: self.plan.bandwidth,
            cores: scenario.cores.unwrap_or_else(machine::cores),
            share_cores: scenario.cores.is_none(),
        }
    }

    fn calibrated(
        &mut self,
        topology: &Topology,
        cores: usize,
    ) -> anyhow::Result<(Scheme, Calibration)> {
        let (backend, block_size) =
            (topology.backend.clone(), topology.parameters.max_block_envelopes);
        let committee = Committee { backend, weights: topology.weights.clone(), block_size };
        if !self.keys.iter().any(|(dealt_for, ..)| *dealt_for == committee) {
            self.keys.truncate(KEYS_KEPT - 1);
            let (scheme, secrets) = committee.deal(self.plan.seed)?;
            self.keys.push_front((committee.clone(), scheme, secrets));
        }
        let dealt = self.keys.iter().find(|(dealt_for, ..)| *dealt_for == committee);
        let (_, scheme, secrets) = dealt.context("the keys have just been dealt")?;

        let threads = cores.min(machine::cores());
        let same = |known: &&Calibration| known.committee == committee;
        let known = match &self.saved {
            None => self.used.iter().filter(same).find(|known| known.costs.threads == threads),
            Some(saved) => {
                let usable = saved.iter().filter(same).filter(|c| c.costs.threads <= cores);
                Some(usable.max_by_key(|known| known.costs.threads).ok_or_else(|| {
                    Exit::Usage.because(format!(
                        "--costs has none for {} with these {} validators and blocks up to \
                         {block_size}, on {cores} cores or fewer",
                        committee.backend,
                        committee.weights.len()
                    ))
                })?)
            }
        };
        let calibration = match known {
            Some(known) => known.clone(),
            None => {
                // Half a second of load covers the blocks of a chain that keeps up.
                let rate = self.plan.loads.iter().map(|load| load.rate).max().unwrap_or(0);
                let largest = (rate / 2).max(8).min(block_size) as usize;
                let weights = Weights::new(committee.weights.clone())?;
                let other_load = calibrate::other_load();
                let common = self.common.take().map_or_else(calibrate::Common::measure, Ok)?;
                let common = self.common.insert(common);
                let costs =
                    calibrate::measure(common, scheme, secrets, &weights, largest, threads)?;
                let kernel = KernelChoice::selected()?.to_string();
                Calibration { committee, cpu: machine::cpu_name(), kernel, other_load, costs }
            }
        };
        if !self.used.contains(&calibration) {
            self.used.push(calibration.clone());
        }
        Ok((scheme.clone(), calibration))
    }
}

impl Committee {
    /// These keys guard nothing, so they may come from a seed.
    fn deal(&self, seed: u32) -> anyhow::Result<(Scheme, Vec<SecretKey>)> {
        let (backend, weights) = (self.backend.clone(), Weights::new(self.weights.clone())?);
        let setup = Setup { backend, weights, max_batch: self.block_size as usize };
        let dealt = setup.deal(&mut StdRng::seed_from_u64(seed.into()))?;
        let encryptor = setup.encryptor(&dealt.encryption_key)?;
        Ok((
            Scheme { encryptor, decryptor: setup.decryptor(&dealt.decryption_key)? },
            dealt.secret_keys,
        ))
    }
}

impl Driver {
    fn new(
        mut simulation: Simulation,
        running: Vec<usize>,
        topology: &Topology,
        load: Load,
    ) -> anyhow::Result<Self> {
        simulation.run_for(LEAD_IN)?;
        let time = Arc::new(AtomicU64::new(simulation.now().0));
        let (senders, clock) = (Senders(simulation.wallets()), Clock::Virtual(time.clone()));
        let fee = topology.parameters.min_fee;
        let transfers = Transfers::new(senders, simulation.sealer(), fee, clock);
        let (first_nodes_blocks, blocks) = watch::channel(Vec::new());
        Ok(Self {
            source: Perishable::new(transfers, running.len(), blocks),
            tally: Tally::new(Schedule::starting_at(simulation.now(), load.rate, load.slots())),
            next_slot: 0,
            unanswered: HashMap::new(),
            chronicle: Chronicle::default(),
            simulation,
            running,
            time,
            first_nodes_blocks,
        })
    }

    /// Gives the machines' usage at the start and at the end of the measured seconds.
    fn run(&mut self, load: Load) -> anyhow::Result<[Usage; 2]> {
        let (schedule, measured) = (self.tally.schedule, load.measured_slots());
        let (start, end) = (schedule.due(0), schedule.due(measured.end));
        let bar = progress::bar("simulating", end.since(start).as_millis() as u64);
        let mut run_until = |until| {
            while self.simulation.now() < until {
                self.step(until)?;
                bar.set_position(self.simulation.now().since(start).as_millis() as u64);
            }
            anyhow::Ok(self.simulation.usage())
        };
        let usage = [run_until(schedule.due(measured.start))?, run_until(end)?];
        let limit = end + Duration::from_secs(load.drain_s.into());
        while self.simulation.now() < limit && !self.is_drained() {
            self.step(limit)?;
        }
        Ok(usage)
    }

    /// Whether every validator has executed all that was accepted.
    fn is_drained(&self) -> bool {
        let mut blocks = self.chronicle.0.values();
        let last = blocks.rfind(|entry| !entry.block.transactions.is_empty());
        self.next_slot == self.tally.schedule.slots
            && !self.source.may_reseal()
            && last.is_none_or(|entry| entry.sightings.len() == self.running.len())
    }

    /// Sends what is due, and runs the chain until more is.
    fn step(&mut self, at_most_until: Timestamp) -> anyhow::Result<()> {
        let (now, schedule) = (self.simulation.now(), self.tally.schedule);
        self.time.store(now.0, Ordering::Relaxed);
        let clock = Clock::Virtual(self.time.clone());
        let mut source = Tallied { source: &mut self.source, tally: &mut self.tally, clock };
        for (id, answer) in self.simulation.take_answers() {
            let refused = |refusal| Reply::Refused(records::refusal(refusal).code);
            if let Some(offer) = self.unanswered.remove(&id) {
                source.settle(offer, answer.map_or_else(refused, |()| Reply::Accepted));
            }
        }
        let mut offers: Vec<_> = iter::from_fn(|| source.reseal()).map(|(_, new)| new).collect();
        while self.next_slot < schedule.slots && schedule.due(self.next_slot) <= now {
            offers.extend(source.offer(self.next_slot));
            self.next_slot += 1;
        }
        for offer in offers {
            self.simulation.submit(self.running[offer.node], &offer.envelope)?;
            self.unanswered.insert(offer.envelope.id(), offer);
        }

        let until_due = schedule.due(self.next_slot).since(now);
        let is_soon = self.next_slot < schedule.slots && until_due <= LONGEST_PAUSE + LEAST_PAUSE;
        let pause = if is_soon { until_due.max(LEAST_PAUSE) } else { LONGEST_PAUSE };
        self.simulation.run_for(pause.min(at_most_until.since(now)))?;

        let mut reports = Vec::new();
        self.simulation.report_blocks(|index, block, timeline| {
            reports.push((
                self.running.partition_point(|&other| other < index),
                report(block, timeline),
            ));
        });
        for (node, block) in reports {
            if node == 0 {
                self.first_nodes_blocks.send_modify(|blocks| blocks.push(block.clone()));
            }
            self.chronicle.add(node, block)?;
        }
        Ok(())
    }
}

fn report(archived: &ArchivedBlock, timeline: Timeline) -> ExecutedBlock {
    let (block, receipts) = (archived.block(), archived.receipts.iter());
    ExecutedBlock {
        height: block.height(),
        id: block.id(),
        time: block.header().time,
        state_root: archived.state_root,
        path: archived.path.map(records::path),
        timeline: records::timeline(timeline),
        transactions: receipts
            .map(|r| ExecutedTransaction { id: r.transaction.id, outcome: r.outcome })
            .collect(),
    }
}
