//! Honest validators on modelled machines, to predict the latency of committees that are too large
//! to run.
//!
//! The replicas are the real ones. Signatures and the cipher are stand-ins of the real sizes, and
//! each use of them is charged at its measured [`Costs`]. `docs/experiments.md` states the model.

mod costs;
mod machines;
mod mimic;
mod processor;

use std::{cell::RefCell, rc::Rc, sync::Arc, time::Duration};

pub use costs::{BatchCosts, Costs, JobCost};
pub use machines::{Hardware, Usage};
pub use mimic::Scheme;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use sotto_consensus::Committee;
use sotto_ledger::{Envelope, Parameters, Rules, Sealer};
use sotto_mempool::Refusal;
use sotto_replica::{ArchivedBlock, Chain, Options, Timeline};
use sotto_types::{Height, Signer, Timestamp, TxId, Weights};

use self::{
    machines::Machines,
    mimic::{CountingVerifier, Mimic},
};
use crate::{Cast, Cryptography, NodeIndex, Role, Violation, World};

/// All that a timed run depends on, besides its load.
pub struct Design {
    pub weights: Weights,
    pub parameters: Parameters,
    pub options: Options,
    pub wallets: usize,
    pub scheme: Scheme,
    pub costs: Arc<Costs>,
    pub hardware: Hardware,
    pub seed: u64,
}

pub struct Simulation {
    world: World,
    costs: Arc<Costs>,
    usage: Rc<RefCell<Usage>>,
    /// Each running validator, with the height up to which its blocks have been handed out.
    reported: Vec<(NodeIndex, Height)>,
}

impl Simulation {
    pub fn start(design: Design) -> Result<Self, Violation> {
        let Design { weights, parameters, options, costs, .. } = design;
        let mut rng = StdRng::seed_from_u64(design.seed);
        let mut cast =
            Cast::new(&weights, parameters, design.wallets, &Cryptography::StandIn, &mut rng);

        let (id, votes) = (cast.sealer.chain, Arc::new(CountingVerifier::default()));
        let cipher = Arc::new(Mimic::new(design.scheme, costs.clone(), parameters, rng.random()));
        let keys = cast.identities.iter().map(|identity| identity.signer.public_key());
        let members = keys.zip(weights.iter().map(|(_, weight)| weight));
        let committee = Committee::new(id, members, votes.clone()).expect("they are `Weights`");
        // An envelope's signature is charged with the rest of its check.
        let verifier = Arc::new(CountingVerifier::default());
        cast.chain = Arc::new(Chain {
            rules: Rules { chain: id, parameters, verifier, decryptor: cipher.clone() },
            committee: Arc::new(committee),
            genesis: cast.chain.genesis.clone(),
            options,
        });
        for identity in &mut cast.identities {
            identity.sharer = cipher.holder(identity.id);
        }
        cast.sealer.encryptor = cipher;

        let reported: Vec<_> = design.hardware.running.iter().map(|&n| (n, Height(0))).collect();
        let machines = Machines::new(design.hardware, costs.clone(), votes);
        let usage = machines.usage.clone();
        let roles = weights.iter().map(|(validator, _)| Role::Honest(validator)).collect();
        let mut world = World::new(cast, roles, Box::new(machines), rng);
        world.watched = false;
        reported.iter().try_for_each(|&(index, _)| world.start(index))?;
        Ok(Self { world, costs, usage, reported })
    }

    pub fn now(&self) -> Timestamp {
        self.world.now()
    }

    pub fn sealer(&self) -> Sealer {
        self.world.cast.sealer.clone()
    }

    /// Keys that the genesis funds.
    pub fn wallets(&self) -> Vec<Arc<dyn Signer>> {
        self.world.cast.wallets.clone()
    }

    /// What the machines have done since the start.
    pub fn usage(&self) -> Usage {
        self.usage.borrow().clone()
    }

    pub fn run_for(&mut self, span: Duration) -> Result<(), Violation> {
        self.world.run_for(span)
    }

    pub fn submit(&mut self, node: NodeIndex, envelope: &Envelope) -> Result<(), Violation> {
        self.world.submit(node, envelope)
    }

    /// The answers to submissions that have come since the last call.
    pub fn take_answers(&mut self) -> impl Iterator<Item = (TxId, Result<(), Refusal>)> + use<> {
        std::mem::take(&mut self.world.answers).into_iter()
    }

    /// Shows each block that a validator has archived since the last call, with a timeline that
    /// includes the cost of executing it. Blocks that no one can still ask for are then freed.
    pub fn report_blocks(&mut self, mut show: impl FnMut(NodeIndex, &ArchivedBlock, Timeline)) {
        for &mut (index, ref mut reported) in &mut self.reported {
            let node = &self.world.nodes[index];
            for block in &node.archive()[reported.0 as usize - node.disk.pruned..] {
                let cost = self.costs.execution(block.receipts.len());
                let executed = block.timeline.executed.map(|start| start + cost);
                show(index, block, Timeline { executed, ..block.timeline });
            }
            *reported = node.archived_height();
        }
        let lowest = self.reported.iter().map(|(_, height)| height.0 as usize).min().unwrap_or(0);
        self.world.nodes.iter_mut().for_each(|node| node.disk.prune(lowest));
    }
}
