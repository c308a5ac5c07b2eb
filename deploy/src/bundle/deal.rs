//! The dealer. Master secrets live and die inside `Genesis::deal`; only shares come out of it.

use std::{path::Path, time::Duration};

use anyhow::Context;
use rustix::process::{Resource, Rlimit, setrlimit};
use sotto_client::output::note;
use sotto_crypto::Dealt;
use sotto_ledger::{Address, Allocation, Genesis, Validator};
use sotto_server::home::{self, Config, NewHome, PeerConfig};
use sotto_types::{Signer, SigningKey, Timestamp, ValidatorId};

use crate::{
    Roster,
    layout::{Layout, Site},
    plan::{ChainPlan, Member, Plan},
};

/// Every chain of a plan with all of its secrets, not yet on disk.
pub struct Deployment {
    pub plan: Plan,
    layout: Layout,
    deals: Vec<Deal>,
}

struct Deal {
    genesis: Genesis,
    dealt: Dealt,
    /// For each validator, unless its operator has a key.
    signing_keys: Vec<Option<SigningKey>>,
    /// For each member.
    faucet_keys: Vec<Option<SigningKey>>,
}

#[derive(Clone, Copy)]
pub struct Chain<'a> {
    pub position: usize,
    pub name: &'a str,
    pub genesis: &'a Genesis,
    deployment: &'a Deployment,
}

/// One member on one chain.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub chain: Chain<'a>,
    pub index: usize,
    pub member: &'a Member,
    pub site: &'a Site,
}

impl Deployment {
    pub fn deal(plan: Plan, layout: Layout) -> anyhow::Result<Self> {
        // A core dump would put the master secrets on disk.
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        let deal = |chain: &ChainPlan| {
            Deal::new(&plan, chain).with_context(|| format!("cannot deal {}", chain.backend))
        };
        let deals = plan.chains.iter().map(deal).collect::<Result<_, _>>()?;
        Ok(Self { plan, layout, deals })
    }

    pub fn chains(&self) -> impl Iterator<Item = Chain<'_>> {
        self.plan.chains.iter().zip(&self.deals).enumerate().map(|(position, (chain, deal))| {
            Chain { position, name: &chain.name, genesis: &deal.genesis, deployment: self }
        })
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.chains().flat_map(Chain::nodes)
    }

    pub fn roster(&self) -> Roster {
        let mut roster = self.layout.roster(&self.plan);
        for (chain, deal) in roster.chains.iter_mut().zip(&self.deals) {
            chain.chain_id = Some(deal.genesis.chain.id());
        }
        roster
    }
}

impl Deal {
    fn new(plan: &Plan, chain: &ChainPlan) -> anyhow::Result<Self> {
        note(format!("Dealing keys for {}", chain.backend));
        let rng = &mut rand::rng();
        let (mut validators, mut signing_keys) = (Vec::new(), Vec::new());
        for (member, (_, weight)) in plan.validators().iter().zip(plan.rounded.weights.iter()) {
            let (key, secret) = match &member.key {
                Some(key) => (key.get_ref().0, None),
                None => {
                    let secret = SigningKey::generate(rng);
                    (secret.public_key(), Some(secret))
                }
            };
            validators.push(Validator { key, weight });
            signing_keys.push(secret);
        }
        let mut accounts = plan.accounts.clone();
        let faucet = |member: &Member| {
            let (balance, key) = (member.faucet.as_ref()?.get_ref().0, SigningKey::generate(rng));
            accounts.push(Allocation::new(Address(key.public_key()), balance));
            Some(key)
        };
        let faucet_keys = plan.members.iter().map(faucet).collect();
        let backend = chain.backend.clone();
        let (genesis, dealt) =
            Genesis::deal(Timestamp::now(), backend, plan.parameters, validators, accounts, rng)?;
        Ok(Self { genesis, dealt, signing_keys, faucet_keys })
    }
}

impl<'a> Chain<'a> {
    pub fn nodes(self) -> impl Iterator<Item = Node<'a>> {
        let Deployment { plan, layout, .. } = self.deployment;
        let members = plan.members.iter().zip(&layout.0[self.position]).enumerate();
        members.map(move |(index, (member, site))| Node { chain: self, index, member, site })
    }
}

impl Node<'_> {
    pub fn role(&self) -> &'static str {
        if self.chain.deployment.plan.is_validator(self.index) { "validator" } else { "follower" }
    }

    /// Writes this node's secrets, and no other's.
    pub fn write_home(&self, path: &Path) -> anyhow::Result<()> {
        let deal = &self.chain.deployment.deals[self.chain.position];
        let new = NewHome {
            config: &self.config(),
            genesis: &deal.genesis,
            decryption_key: &deal.dealt.decryption_key,
            validator: None,
            faucet: deal.faucet_keys[self.index].as_ref(),
        };
        home::create(path, new)?;
        if let Some(share) = deal.dealt.secret_keys.get(self.index) {
            home::write_share(path, share)?;
        }
        let signing = deal.signing_keys.get(self.index).and_then(Option::as_ref);
        signing.map_or(Ok(()), |key| home::write_signing_key(path, key))
    }

    fn config(&self) -> Config {
        let peer = |other: Node| {
            Some(PeerConfig {
                validator: ValidatorId(other.index as u16),
                address: other.site.peer.clone()?,
                region: other.member.region(),
                delay: Duration::ZERO,
            })
        };
        let mut config = Config::new(self.site.listen.peer, self.site.listen.api);
        config.region = self.member.region();
        let others = self.chain.nodes().filter(|other| other.index != self.index);
        config.peers = others.filter_map(peer).collect();
        config
    }
}
