//! A world whose network follows a test's rule, and keeps a record of what was sent.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
    rc::Rc,
    time::Duration,
};

use rand::{SeedableRng, rngs::StdRng};
use sotto_consensus::{self as consensus, Claim, Proposal};
use sotto_crypto::BackendSpec;
use sotto_ledger::{Amount, Outcome};
use sotto_replica::{ArchivedBlock, Message, Replica};
use sotto_sim::{ACTORS, Cast, Cryptography, NodeIndex, Role, Scene, World};
use sotto_types::{Round, TxId, ValidatorId, Weights};

/// In simulated time.
const PATIENCE: Duration = Duration::from_secs(30);
pub const WALLETS: usize = 40;

pub struct Script {
    world: World,
    fresh_wallet: usize,
    /// Sender, receiver and message, whether or not it arrived.
    pub sent: Rc<RefCell<Vec<(NodeIndex, NodeIndex, Message)>>>,
}

pub fn honest(validators: u16) -> Vec<Role> {
    (0..validators).map(|id| Role::Honest(ValidatorId(id))).collect()
}

/// Four validators, of whom `corrupt` plays the actors with these names.
pub fn with_corrupt(corrupt: u16, names: &[&str]) -> Vec<Role> {
    let actor = |name| *ACTORS.iter().find(|actor| actor.name == name).unwrap();
    let mut roles = honest(4);
    roles[corrupt as usize] =
        Role::Corrupt(ValidatorId(corrupt), names.iter().copied().map(actor).collect());
    roles
}

pub fn real() -> Cryptography {
    Cryptography::Real(BackendSpec::default())
}

pub fn backend(spec: &str) -> Cryptography {
    Cryptography::Real(spec.parse().unwrap())
}

pub fn claim(message: &Message) -> Option<Claim> {
    let Message::Consensus { message, .. } = message else { return None };
    Some(message.claim().claim)
}

impl Script {
    /// No node is running yet, and every message arrives.
    pub fn new(roles: Vec<Role>, cryptography: &Cryptography) -> Self {
        let mut rng = StdRng::seed_from_u64(7);
        let weights = Weights::equal(roles.iter().filter_map(Role::validator).count()).unwrap();
        let cast = Cast::new(&weights, Cast::PARAMETERS, WALLETS, cryptography, &mut rng);
        let world = World::new(cast, roles, Box::new(|_, _, _: &Message| true), rng);
        let mut script = Self { world, fresh_wallet: WALLETS, sent: Rc::default() };
        script.heal();
        script
    }

    pub fn started(roles: Vec<Role>) -> Self {
        let mut script = Self::new(roles, &Cryptography::StandIn);
        script.start_all().unwrap();
        script
    }

    /// From now on, only the messages that `arrives` allows do.
    pub fn rule(
        &mut self,
        mut arrives: impl FnMut(NodeIndex, NodeIndex, &Message) -> bool + 'static,
    ) {
        let sent = self.sent.clone();
        self.conditions = Box::new(move |from, to, message: &Message| {
            sent.borrow_mut().push((from, to, message.clone()));
            arrives(from, to, message)
        });
    }

    pub fn heal(&mut self) {
        self.rule(|_, _, _| true);
    }

    #[track_caller]
    pub fn wait(&mut self, done: impl FnMut(&World) -> bool) {
        assert!(self.run_until(PATIENCE, done).unwrap(), "the condition never held");
    }

    pub fn replica(&self, node: NodeIndex) -> &Replica {
        self.nodes[node].replica().unwrap()
    }

    /// The consensus messages that `node` has sent, in order, each once.
    pub fn signed_by(&self, node: NodeIndex) -> Vec<consensus::Message> {
        let sent = self.sent.borrow();
        let own = sent.iter().filter_map(|(from, _, message)| match message {
            Message::Consensus { message, .. } if *from == node => Some(message.clone()),
            _ => None,
        });
        let mut signed: Vec<_> = own.collect();
        signed.dedup();
        signed
    }

    /// Runs until `node` has sent a consensus message that `pick` takes.
    #[track_caller]
    pub fn wait_for<T>(
        &mut self,
        node: NodeIndex,
        pick: impl Fn(&consensus::Message) -> Option<T>,
    ) -> T {
        let sent = self.sent.clone();
        let find = || {
            sent.borrow().iter().find_map(|(from, _, message)| match message {
                Message::Consensus { message, .. } if *from == node => pick(message),
                _ => None,
            })
        };
        self.wait(|_| find().is_some());
        find().unwrap()
    }

    /// Runs until the leader of `round` has proposed, in a committee of four with no one benched.
    #[track_caller]
    pub fn proposed(&mut self, round: Round) -> Proposal {
        self.wait_for(round.0 as usize % 4, |message| match message {
            consensus::Message::Proposal(p) if p.block.round() == round => Some(p.clone()),
            _ => None,
        })
    }

    /// Sends a message that `forge` makes with the keys of `from`.
    pub fn forge(
        &mut self,
        from: NodeIndex,
        to: &[NodeIndex],
        forge: impl Fn(&Scene<'_>) -> Message,
    ) {
        for &to in to {
            let World { cast, monitor, rng, .. } = &mut self.world;
            let (chain, identity) = (&*cast.chain, &cast.identities[from]);
            let message = forge(&Scene { chain, identity, seen: &monitor.seen, to, rng });
            self.inject(from, to, message).unwrap();
        }
    }

    pub fn pay(&mut self, node: NodeIndex, wallet: usize) -> TxId {
        let terms = self.usual_terms(node, wallet).unwrap();
        let envelope = self.transfer(wallet, terms, Amount(5), None);
        self.submit(node, &envelope).unwrap();
        envelope.id()
    }

    /// Runs until every correct node that is up has a receipt for `id`, and gives its outcome.
    #[track_caller]
    pub fn outcome(&mut self, id: TxId) -> Outcome {
        let find = |blocks: &[ArchivedBlock]| {
            let mut receipts = blocks.iter().rev().flat_map(|block| &block.receipts);
            receipts.find(|receipt| receipt.transaction.id == id).map(|receipt| receipt.outcome)
        };
        self.wait(|world| {
            let mut up = world
                .nodes
                .iter()
                .filter(|node| node.role.is_correct() && node.replica().is_some());
            up.all(|node| find(node.archive()).is_some())
        });
        self.nodes.iter().find_map(|node| find(node.archive())).unwrap()
    }

    /// Checks that a new transfer through `node` is executed everywhere.
    #[track_caller]
    pub fn assert_live(&mut self, node: NodeIndex) {
        // A wallet that has never sent has the right nonce even on a node that is behind.
        self.fresh_wallet -= 1;
        let id = self.pay(node, self.fresh_wallet);
        assert_eq!(self.outcome(id), Outcome::Executed);
    }
}

impl Deref for Script {
    type Target = World;
    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Script {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}
