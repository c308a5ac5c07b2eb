//! The shape of a local chain, and dealing it into one home for each node.

use std::{
    net::{Ipv4Addr, SocketAddr},
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sotto_crypto::{BackendSpec, Dealt};
use sotto_ledger::{Address, Allocation, Amount, Genesis, Parameters, Validator};
use sotto_server::home::{self, Config, NewHome, PeerConfig};
use sotto_types::{Signer, SigningKey, Timestamp, ValidatorId, Weight};

use crate::Geography;

/// As many as a validator accepts.
pub(crate) const MAX_FOLLOWERS: usize = 32;
const FAUCET_BALANCE: Amount = Amount::tokens(1_000_000_000);
pub(crate) const POOL: Allocation =
    Allocation { address: Address::POOL, balance: POOL_RESERVE, gold: POOL_RESERVE };
const POOL_RESERVE: Amount = Amount::tokens(1_000_000);

/// Nodes are numbered from 0: the validators in order, then the followers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Topology {
    pub backend: BackendSpec,
    pub weights: Vec<Weight>,
    pub followers: usize,
    pub parameters: Parameters,
    pub geography: Geography,
}

/// A new chain with all of its secrets, not yet on disk.
pub(crate) struct Deal {
    topology: Topology,
    pub genesis: Genesis,
    dealt: Dealt,
    signing_keys: Vec<SigningKey>,
    faucet_keys: Vec<SigningKey>,
}

impl Topology {
    /// Equal validators with no delay between them, on the default backend.
    pub fn local(validators: usize) -> Self {
        Self {
            backend: BackendSpec::default(),
            weights: vec![Weight(1); validators],
            followers: 0,
            parameters: Parameters::default(),
            geography: Geography::local(),
        }
    }

    pub fn validators(&self) -> usize {
        self.weights.len()
    }

    pub fn nodes(&self) -> usize {
        self.validators() + self.followers
    }

    /// Two for each node: its API's, then the one for its peers.
    pub fn port_count(&self) -> usize {
        2 * self.nodes()
    }

    pub(crate) fn ports(&self, base: u16) -> anyhow::Result<RangeInclusive<u16>> {
        let count = self.port_count();
        let last = u16::try_from(usize::from(base) + count.saturating_sub(1)).ok();
        Ok(base..=last.with_context(|| format!("{count} ports from {base} run past 65535"))?)
    }

    /// Acts as the dealer, in memory. Besides `accounts`, the genesis funds each node's faucet,
    /// and the pool unless it is among them.
    pub(crate) fn deal(self, mut accounts: Vec<Allocation>) -> anyhow::Result<Deal> {
        let rng = &mut rand::rng();
        let mut keys = |count| (0..count).map(|_| SigningKey::generate(rng)).collect::<Vec<_>>();
        let (signing_keys, faucet_keys) = (keys(self.validators()), keys(self.nodes()));
        let validators = (signing_keys.iter().zip(&self.weights))
            .map(|(key, &weight)| Validator { key: key.public_key(), weight })
            .collect();
        let addresses = faucet_keys.iter().map(|key| Address(key.public_key()));
        accounts.extend(addresses.map(|address| Allocation::new(address, FAUCET_BALANCE)));
        if accounts.iter().all(|account| account.address != Address::POOL) {
            accounts.push(POOL);
        }
        let backend = self.backend.clone();
        let (genesis, dealt) =
            Genesis::deal(Timestamp::now(), backend, self.parameters, validators, accounts, rng)?;
        Ok(Deal { topology: self, genesis, dealt, signing_keys, faucet_keys })
    }

    pub(crate) fn config(&self, node: usize, base_port: u16) -> Config {
        let address = |node: usize, offset: u16| {
            SocketAddr::from((Ipv4Addr::LOCALHOST, base_port + 2 * node as u16 + offset))
        };
        let region = |node| Some(self.geography.region_of(node).to_owned());
        let peer = |validator: usize| PeerConfig {
            validator: ValidatorId(validator as u16),
            address: address(validator, 1).into(),
            region: region(validator),
            delay: self.geography.delay(node, validator),
        };
        let mut config = Config::new(address(node, 1), address(node, 0));
        config.region = region(node);
        config.peers = (0..self.validators()).filter(|&other| other != node).map(peer).collect();
        config
    }
}

impl Deal {
    pub fn write_homes(&self, folder: &Path, base_port: u16) -> anyhow::Result<()> {
        self.topology.ports(base_port)?;
        self.faucet_keys.iter().enumerate().try_for_each(|(node, faucet)| {
            let new = NewHome {
                config: &self.topology.config(node, base_port),
                genesis: &self.genesis,
                decryption_key: &self.dealt.decryption_key,
                validator: self.signing_keys.get(node).zip(self.dealt.secret_keys.get(node)),
                faucet: Some(faucet),
            };
            home::create(&home_of(folder, node), new)
        })
    }
}

pub(crate) fn home_of(folder: &Path, node: usize) -> PathBuf {
    folder.join(format!("node{node}"))
}
