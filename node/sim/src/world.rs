//! The simulated driver: a queue of things that will happen, in virtual time.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use rand::rngs::StdRng;
use sotto_ledger::Envelope;
use sotto_mempool::Refusal;
use sotto_replica::{Command, Event, Halt, Inbound, Job, Message, Recipients, Replica, Ticket};
use sotto_types::{Timestamp, TxId};

use crate::{
    Cast, Conditions, Crash, Monitor, Node, NodeIndex, Role, Scene, Task, Violation,
    agenda::Agenda,
    disk::{File, Write},
    trace::{Trace, brief},
};

/// A replica that takes this many steps while time stands still is spinning.
const MAX_STEPS_AT_ONCE: u32 = 100_000;

pub struct World {
    pub cast: Cast,
    pub nodes: Vec<Node>,
    pub conditions: Box<dyn Conditions>,
    pub monitor: Monitor,
    pub rng: StdRng,
    /// The latest answer to each submission.
    pub answers: BTreeMap<TxId, Result<(), Refusal>>,
    pub(crate) trace: Trace,
    /// Whether the monitor sees each step, which is too costly for a large committee.
    pub(crate) watched: bool,
    now: Timestamp,
    steps_at_once: u32,
    agenda: Agenda<(NodeIndex, Happening)>,
    /// Counts tickets and tasks.
    serial: u64,
    tickets: BTreeMap<Ticket, TxId>,
}

enum Happening {
    Arrival { from: NodeIndex, message: Rc<Message> },
    Checked(Box<Inbound>),
    JobDone { life: u32, number: u64, job: Box<Job> },
    WriteDone { life: u32, file: File },
    Tick,
}

impl World {
    /// Every node is down until it is started.
    pub fn new(cast: Cast, roles: Vec<Role>, conditions: Box<dyn Conditions>, rng: StdRng) -> Self {
        let now = cast.chain.genesis.header().time;
        Self {
            monitor: Monitor::new(&cast, &roles),
            nodes: roles
                .into_iter()
                .enumerate()
                .map(|(i, role)| Node::new(i, role, &cast))
                .collect(),
            cast,
            conditions,
            rng,
            answers: BTreeMap::new(),
            trace: Trace::new(now),
            watched: true,
            now,
            steps_at_once: 0,
            agenda: Agenda::new(),
            serial: 0,
            tickets: BTreeMap::new(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Starts a node from its disk, unless it is running.
    pub fn start(&mut self, index: NodeIndex) -> Result<(), Violation> {
        let node = &mut self.nodes[index];
        if node.replica.is_some() {
            return Ok(());
        }
        self.trace.note(self.now, index, "starts", || ());
        let recovered = node.disk.recover(&self.cast).map_err(Violation::Replay)?;
        let (chain, clock) = (self.cast.chain.clone(), self.now + node.clock_lead);
        let (replica, commands) = Replica::start(chain, node.identity.clone(), recovered, clock);
        node.replica = Some(replica);
        self.obey_all(index, commands)?;
        for other in self.neighbours(index) {
            self.give(index, Event::PeerUp(self.nodes[other].peer))?;
            self.give(other, Event::PeerUp(self.nodes[index].peer))?;
        }
        Ok(())
    }

    pub fn start_all(&mut self) -> Result<(), Violation> {
        (0..self.nodes.len()).try_for_each(|index| self.start(index))
    }

    pub fn crash(&mut self, index: NodeIndex, crash: Crash) -> Result<(), Violation> {
        self.trace.note(self.now, index, "crashes", || crash);
        let node = &mut self.nodes[index];
        (node.replica, node.crash_after, node.tick_at) = (None, None, Timestamp::NEVER);
        node.life += 1;
        node.disk.crash(crash, &mut self.rng);
        let gone = node.peer;
        self.neighbours(index).into_iter().try_for_each(|n| self.give(n, Event::PeerDown(gone)))
    }

    /// Stops a node and deletes its archive and store. Its journal stays.
    pub fn delete_archive(&mut self, index: NodeIndex) -> Result<(), Violation> {
        self.crash(index, Crash::Kill)?;
        self.nodes[index].disk.delete_archive();
        self.monitor.excuse_loss(index);
        Ok(())
    }

    pub fn submit(&mut self, index: NodeIndex, envelope: &Envelope) -> Result<(), Violation> {
        self.serial += 1;
        let ticket = Ticket(self.serial);
        self.tickets.insert(ticket, envelope.id());
        self.trace.note(self.now, index, "is given", || (envelope.id(), envelope.terms()));
        self.give(index, Event::Submit { ticket, envelopes: vec![envelope.bytes().clone()] })
    }

    /// Puts a message on the network as node `from`, past its actors. It need not be running.
    pub fn inject(
        &mut self,
        from: NodeIndex,
        to: NodeIndex,
        message: Message,
    ) -> Result<(), Violation> {
        self.announce(from, &message)?;
        self.transmit(from, to, &Rc::new(message));
        Ok(())
    }

    pub fn run_for(&mut self, span: Duration) -> Result<(), Violation> {
        self.run_until(span, |_| false).map(drop)
    }

    /// Runs until `done`, but no longer than `span`, and says whether `done` came to hold.
    pub fn run_until(
        &mut self,
        span: Duration,
        mut done: impl FnMut(&Self) -> bool,
    ) -> Result<bool, Violation> {
        let end = self.now + span;
        while !done(self) {
            let Some((at, (index, happening))) = self.agenda.pop(end) else {
                self.now = end;
                return Ok(false);
            };
            self.steps_at_once = if at == self.now { self.steps_at_once + 1 } else { 0 };
            if self.steps_at_once > MAX_STEPS_AT_ONCE {
                return Err(Violation::Spinning(index));
            }
            self.now = at;
            self.happen(index, happening)?;
        }
        Ok(true)
    }

    fn happen(&mut self, index: NodeIndex, happening: Happening) -> Result<(), Violation> {
        let node = &mut self.nodes[index];
        let Some(replica) = &node.replica else { return Ok(()) };
        let event = match happening {
            Happening::Arrival { from, message } => return self.arrive(from, index, message),
            Happening::Checked(inbound) => Event::Message(*inbound),
            Happening::JobDone { life, number, job } if life == node.life => {
                let overrun = self.conditions.overrun(Task { node: index, number, now: self.now });
                if !overrun.is_zero() {
                    self.schedule(overrun, index, Happening::JobDone { life, number, job });
                    return Ok(());
                }
                self.trace.note(self.now, index, "computes", || (job.priority(), job.size()));
                Event::Computed(job.run())
            }
            Happening::WriteDone { life, .. } if life == node.life && node.failing_disk => {
                node.failing_disk = false;
                Event::WriteFailed
            }
            Happening::WriteDone { life, file } if life == node.life => {
                self.trace.note(self.now, index, "syncs", || file);
                let Some(event) = node.disk.complete(file) else { return Ok(()) };
                event
            }
            Happening::Tick if self.now >= node.tick_at => {
                node.tick_at = Timestamp::NEVER;
                if node.world_time(replica.deadline()) > self.now {
                    return self.obey_all(index, Vec::new());
                }
                self.trace.note(self.now, index, "ticks", || ());
                Event::Tick
            }
            _ => return Ok(()),
        };
        self.give(index, event)
    }

    fn arrive(
        &mut self,
        from: NodeIndex,
        to: NodeIndex,
        message: Rc<Message>,
    ) -> Result<(), Violation> {
        self.trace.note(self.now, to, "gets", || (from, brief(&message)));
        let (peer, lane) = (self.nodes[from].peer, message.lane());
        match self.nodes[to].gate.check(peer, Rc::unwrap_or_clone(message)) {
            Ok(inbound) => match self.conditions.intake(to, lane, self.now) {
                Duration::ZERO => self.give(to, Event::Message(inbound)),
                span => {
                    self.schedule(span, to, Happening::Checked(Box::new(inbound)));
                    Ok(())
                }
            },
            Err(reason) => self.monitor.on_rejected(from, reason),
        }
    }

    fn give(&mut self, index: NodeIndex, event: Event) -> Result<(), Violation> {
        let node = &mut self.nodes[index];
        let Some(replica) = &mut node.replica else { return Ok(()) };
        let journaled = matches!(event, Event::Journaled(_));
        let commands = replica.handle(self.now + node.clock_lead, event);
        if journaled && self.watched {
            self.monitor.on_journaled(index, replica)?;
        }
        self.obey_all(index, commands)
    }

    fn obey_all(&mut self, index: NodeIndex, commands: Vec<Command>) -> Result<(), Violation> {
        let life = self.nodes[index].life;
        for command in commands {
            self.obey(index, command)?;
            match &mut self.nodes[index].crash_after {
                Some((0, crash)) => {
                    let crash = *crash;
                    self.crash(index, crash)?;
                }
                Some((left, _)) => *left -= 1,
                None => {}
            }
            if self.nodes[index].life != life {
                return Ok(());
            }
        }
        let node = &mut self.nodes[index];
        let Some(replica) = &node.replica else { return Ok(()) };
        let due = node.world_time(replica.deadline()).max(self.now);
        if due < node.tick_at {
            node.tick_at = due;
            self.schedule(due.since(self.now), index, Happening::Tick);
        }
        Ok(())
    }

    fn obey(&mut self, index: NodeIndex, command: Command) -> Result<(), Violation> {
        match command {
            Command::Send { to, message } => return self.send(index, to, message),
            Command::Compute(job) => {
                let task = self.next_task(index);
                let span = self.conditions.compute(task, &job, &mut self.rng);
                let (life, number) = (self.nodes[index].life, task.number);
                self.schedule(span, index, Happening::JobDone { life, number, job: Box::new(job) });
            }
            Command::Journal { sequence, records, replace } => {
                self.write(index, Write::Journal { sequence, records, replace });
            }
            Command::Archive { block, changes } => {
                self.trace.note(self.now, index, "executes", || block.block().height());
                if let Some(replica) = self.nodes[index].replica().filter(|_| self.watched) {
                    self.monitor.on_executed(index, &block, replica.ledger())?;
                }
                self.write(index, Write::Archive { block, changes });
            }
            Command::Serve { peer, from } => {
                let disk = &self.nodes[index].disk;
                let blocks =
                    disk.archive.iter().skip((from.0 as usize - 1).saturating_sub(disk.pruned));
                let range = Message::range(blocks.map(|block| block.entry.clone()));
                return self.send(index, Recipients::One(peer), range);
            }
            Command::Submitted { ticket, results } => {
                let answers = self.tickets.remove(&ticket).into_iter().zip(results);
                self.answers.extend(answers.map(|(id, result)| (id, result.map(drop))));
            }
            Command::Report(report) if self.watched => {
                return self.monitor.on_report(index, &report);
            }
            Command::Report(_) => {}
            Command::Halt(Halt::WriteFailed) => return self.crash(index, Crash::PowerLoss),
            Command::Halt(reason) => return Err(Violation::Halted(index, reason)),
        }
        Ok(())
    }

    fn write(&mut self, index: NodeIndex, write: Write) {
        let task = self.next_task(index);
        let span = self.conditions.write(task, &write, &mut self.rng);
        let (life, file) = (self.nodes[index].life, write.file());
        self.nodes[index].disk.queue(write);
        self.schedule(span, index, Happening::WriteDone { life, file });
    }

    fn send(&mut self, from: NodeIndex, to: Recipients, message: Message) -> Result<(), Violation> {
        self.announce(from, &message)?;
        let message = Rc::new(message);
        for index in 0..self.nodes.len() {
            let (sender, peer) = (&self.nodes[from], self.nodes[index].peer);
            let addressed = match to {
                Recipients::One(one) => peer == one,
                Recipients::Validators => peer.is_validator() && peer != sender.peer,
            };
            match (&sender.role, &sender.identity) {
                _ if !addressed => {}
                (Role::Corrupt(_, actors), Some(identity)) => {
                    let (chain, seen) = (&*self.cast.chain, &self.monitor.seen);
                    let mut scene = Scene { chain, identity, seen, to: index, rng: &mut self.rng };
                    let forged = scene.play(actors, Message::clone(&message));
                    forged.into_iter().try_for_each(|forged| self.inject(from, index, forged))?;
                }
                _ => self.transmit(from, index, &message),
            }
        }
        Ok(())
    }

    fn announce(&mut self, from: NodeIndex, message: &Message) -> Result<(), Violation> {
        self.conditions.prepare(message);
        if self.watched { self.monitor.on_send(from, message) } else { Ok(()) }
    }

    fn next_task(&mut self, node: NodeIndex) -> Task {
        self.serial += 1;
        Task { node, number: self.serial, now: self.now }
    }

    fn transmit(&mut self, from: NodeIndex, to: NodeIndex, message: &Rc<Message>) {
        let Self { conditions, rng, agenda, now, .. } = self;
        conditions.transmit((from, to), message, *now, rng, &mut |delay| {
            let arrival = Happening::Arrival { from, message: message.clone() };
            agenda.push(*now + delay, (to, arrival));
        });
    }

    fn schedule(&mut self, after: Duration, index: NodeIndex, happening: Happening) {
        self.agenda.push(self.now + after, (index, happening));
    }

    /// The running nodes that `index` has connections to: all but itself and its twin.
    fn neighbours(&self, index: NodeIndex) -> Vec<NodeIndex> {
        let own = &self.nodes[index];
        let linked = |&(other, node): &(_, &Node)| {
            let wanted =
                own.only_peer.unwrap_or(other) == other && node.only_peer.unwrap_or(index) == index;
            wanted && node.replica.is_some() && node.peer != own.peer
        };
        self.nodes.iter().enumerate().filter(linked).map(|(other, _)| other).collect()
    }
}
