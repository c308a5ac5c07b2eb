//! Links, cores and disks that take as long as real ones.

use std::{cell::RefCell, rc::Rc, sync::Arc, time::Duration};

use rand::{RngExt, rngs::StdRng};
use sotto_replica::{Job, Lane, Message};
use sotto_types::{Timestamp, codec};

use super::{
    costs::{Costs, micros},
    mimic::CountingVerifier,
    processor::Processor,
};
use crate::{Conditions, NodeIndex, Task, Write};

const LANES: usize = Lane::ALL.len();
/// The length that goes before each message.
const FRAME_HEADER_BYTES: usize = 4;

#[derive(Debug, Clone)]
pub struct Hardware {
    /// The other validators never start.
    pub running: Vec<NodeIndex>,
    /// One way, from each validator to each.
    pub delays: Vec<Vec<Duration>>,
    /// The mean of the exponentially distributed time that is added to each message's delay.
    pub jitter: Duration,
    /// What each validator can send.
    pub uplink_mbit_per_s: u32,
    pub cores: usize,
    /// Whether all validators run on the same `cores`, as processes on one machine do.
    pub share_cores: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Usage {
    /// For each lane, by all validators.
    pub sent_bytes: [u64; LANES],
    /// For each processor, the work that it was given, in microseconds of one core.
    pub work_us: Vec<f64>,
    /// For each validator, the part of that which fell to the one thread that checks votes.
    pub vote_checks_us: Vec<f64>,
}

pub(super) struct Machines {
    hardware: Hardware,
    costs: Arc<Costs>,
    signatures: Arc<CountingVerifier>,
    processors: Vec<Processor>,
    machines: Vec<Machine>,
    /// Of the message that is being sent.
    frame_bytes: usize,
    pub usage: Rc<RefCell<Usage>>,
}

/// Each time is when that part is free again.
#[derive(Clone, Default)]
struct Machine {
    is_up: bool,
    /// In nanoseconds, for consensus and for all traffic: consensus never waits for the rest.
    uplink_ns: [u64; 2],
    /// For each recipient and lane, since a stream keeps its order.
    last_arrivals: Vec<[Timestamp; LANES]>,
    intake: [Timestamp; LANES],
    /// For the journal and the archive, when the latest fsync starts and ends.
    syncs: [(Timestamp, Timestamp); 2],
}

impl Machines {
    pub fn new(hardware: Hardware, costs: Arc<Costs>, signatures: Arc<CountingVerifier>) -> Self {
        let nodes = hardware.delays.len();
        let processors = if hardware.share_cores { 1 } else { nodes };
        let machine =
            Machine { last_arrivals: vec![Default::default(); nodes], ..Machine::default() };
        let mut machines = vec![machine; nodes];
        hardware.running.iter().for_each(|&node| machines[node].is_up = true);
        let usage = Usage {
            work_us: vec![0.0; processors],
            vote_checks_us: vec![0.0; nodes],
            ..Usage::default()
        };
        Self {
            processors: (0..processors).map(|_| Processor::new(hardware.cores)).collect(),
            machines,
            frame_bytes: 0,
            usage: Rc::new(RefCell::new(usage)),
            hardware,
            costs,
            signatures,
        }
    }

    /// The processor of `node`, which is about to be given `work_us`.
    fn charge(&mut self, node: NodeIndex, work_us: f64) -> &mut Processor {
        let index = node % self.processors.len();
        self.usage.borrow_mut().work_us[index] += work_us;
        &mut self.processors[index]
    }
}

impl Conditions for Machines {
    fn prepare(&mut self, message: &Message) {
        self.frame_bytes = FRAME_HEADER_BYTES + codec::encode(message).len();
    }

    fn transmit(
        &mut self,
        (from, to): (NodeIndex, NodeIndex),
        message: &Message,
        now: Timestamp,
        rng: &mut StdRng,
        deliver: &mut dyn FnMut(Duration),
    ) {
        let Hardware { delays, jitter, uplink_mbit_per_s, .. } = &self.hardware;
        // A validator that is down has no connection, and is sent nothing.
        if !self.machines[to].is_up {
            return;
        }
        let (machine, lane) = (&mut self.machines[from], message.lane());
        self.usage.borrow_mut().sent_bytes[lane as usize] += self.frame_bytes as u64;

        let sending_ns = 8000 * self.frame_bytes as u64 / u64::from(*uplink_mbit_per_s);
        let queues = &mut machine.uplink_ns[usize::from(lane != Lane::Consensus)..];
        queues.iter_mut().for_each(|free| *free = (*free).max(1000 * now.0) + sending_ns);
        let jitter = jitter.mul_f64(-(1.0 - rng.random::<f64>()).ln());
        let arrival = &mut machine.last_arrivals[to][lane as usize];
        *arrival = (*arrival).max(Timestamp(queues[0] / 1000) + delays[from][to] + jitter);
        deliver(arrival.since(now));
    }

    fn intake(&mut self, node: NodeIndex, lane: Lane, now: Timestamp) -> Duration {
        let work_us = self.signatures.take_count() as f64 * self.costs.signature_check_us;
        if work_us > 0.0 {
            self.charge(node, work_us).occupy(now, work_us);
        }
        if lane == Lane::Consensus {
            self.usage.borrow_mut().vote_checks_us[node] += work_us;
        }
        let free = &mut self.machines[node].intake[lane as usize];
        *free = (*free).max(now) + micros(work_us);
        free.since(now)
    }

    fn compute(&mut self, task: Task, job: &Job, _: &mut StdRng) -> Duration {
        let demand = self.costs.demand(job.kind(), job.size(), self.hardware.cores);
        self.charge(task.node, demand.work_us).start(task.now, job.priority(), task.number, demand);
        self.overrun(task)
    }

    fn overrun(&mut self, Task { node, number, now }: Task) -> Duration {
        let index = node % self.processors.len();
        micros(self.processors[index].remaining_us(now, number))
    }

    fn write(&mut self, Task { node, now, .. }: Task, write: &Write, _: &mut StdRng) -> Duration {
        let bytes = match write {
            Write::Journal { records, .. } => codec::encode(records).len(),
            Write::Archive { block, .. } => {
                let work_us = self.costs.execution(block.receipts.len()).as_micros() as f64;
                self.charge(node, work_us).occupy(now, work_us);
                block.block().size_bytes()
            }
        };
        let (start, end) = &mut self.machines[node].syncs[write.file() as usize];
        // Writes that wait for the same fsync to end share the next.
        if *start <= now {
            *start = (*end).max(now);
            *end = *start + micros(self.costs.fsync_us);
        }
        *end = *end + micros(self.costs.write_mb_us * bytes as f64 / 1e6);
        end.since(now)
    }
}
