//! `config.toml`: what may differ from node to node.

use std::{collections::BTreeSet, fmt, net::SocketAddr, str::FromStr, time::Duration};

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};
use sotto_replica::Options;
use sotto_types::ValidatorId;

pub const CONFIG_FORMAT: u32 = 1;
const MAX_THREADS: usize = 1024;
const MAX_DELAY: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub format: u32,
    /// Where this node is, for display.
    pub region: Option<String>,
    /// Threads for cryptography. By default, one for each core.
    #[serde(default, deserialize_with = "threads")]
    pub threads: Option<usize>,
    #[serde(default)]
    pub listen: Listen,
    #[serde(default, skip_serializing_if = "Options::is_default")]
    pub experiment: Options,
    #[serde(default)]
    pub peers: Vec<PeerConfig>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Listen {
    /// For other nodes.
    pub peer: SocketAddr,
    /// For HTTP.
    pub api: SocketAddr,
}

/// How to reach one validator. A node's own entry is ignored, so all may share one list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PeerConfig {
    pub validator: ValidatorId,
    pub address: HostPort,
    pub region: Option<String>,
    /// How long to hold back all that is sent to this peer, to emulate distance.
    #[serde(default, rename = "delay_ms", with = "milliseconds")]
    #[serde(skip_serializing_if = "Duration::is_zero")]
    pub delay: Duration,
}

/// `host:port`, where the host is an IP address or a DNS name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPort(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not host:port, such as \"node1.example.org:7401\" or \"[::1]:7401\"")]
pub struct NotHostPort(String);

impl Config {
    /// A node with no peers.
    pub fn new(peer: SocketAddr, api: SocketAddr) -> Self {
        let listen = Listen { peer, api };
        Self {
            format: CONFIG_FORMAT,
            region: None,
            threads: None,
            listen,
            experiment: Options::default(),
            peers: Vec::new(),
        }
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let super::Versioned { format } = toml::from_str(text)?;
        super::check_format(format, CONFIG_FORMAT)?;
        Ok(toml::from_str(text)?)
    }

    pub fn peer(&self, validator: ValidatorId) -> Option<&PeerConfig> {
        self.peers.iter().find(|peer| peer.validator == validator)
    }

    pub(super) fn check_peers(&self, validators: usize) -> anyhow::Result<()> {
        let mut seen = BTreeSet::new();
        for (entry, PeerConfig { validator, .. }) in (1..).zip(&self.peers) {
            let place = format!("[[peers]] number {entry} has `validator = {validator}`");
            if validator.index() >= validators {
                bail!("{place}, but the genesis has validators 0 to {}", validators - 1);
            }
            ensure!(seen.insert(validator), "{place}, as an earlier one does");
        }
        Ok(())
    }
}

impl Default for Listen {
    fn default() -> Self {
        Self { peer: ([0, 0, 0, 0], 7401).into(), api: ([127, 0, 0, 1], 7400).into() }
    }
}

impl HostPort {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for HostPort {
    type Err = NotHostPort;

    fn from_str(text: &str) -> Result<Self, NotHostPort> {
        let text = text.trim();
        let in_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let is_valid = text.rsplit_once(':').is_some_and(|(host, port)| {
            let is_name = !host.is_empty() && host.chars().all(in_name);
            (is_name || text.parse::<SocketAddr>().is_ok())
                && port.parse::<u16>().is_ok_and(|port| port != 0)
        });
        if is_valid { Ok(Self(text.into())) } else { Err(NotHostPort(text.into())) }
    }
}

impl TryFrom<String> for HostPort {
    type Error = NotHostPort;
    fn try_from(text: String) -> Result<Self, NotHostPort> {
        text.parse()
    }
}

impl From<SocketAddr> for HostPort {
    fn from(address: SocketAddr) -> Self {
        Self(address.to_string())
    }
}

impl From<HostPort> for String {
    fn from(address: HostPort) -> Self {
        address.0
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

fn threads<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<usize>, D::Error> {
    match usize::deserialize(input)? {
        threads @ 1..=MAX_THREADS => Ok(Some(threads)),
        _ => Err(serde::de::Error::custom(format!("`threads` must be 1 to {MAX_THREADS}"))),
    }
}

mod milliseconds {
    use serde::{Deserializer, Serializer, de::Error};

    use super::{Deserialize, Duration, MAX_DELAY};

    pub fn serialize<S: Serializer>(delay: &Duration, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_f64(delay.as_micros() as f64 / 1e3)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
        let (delay_ms, max_ms) = (f64::deserialize(input)?, MAX_DELAY.as_millis() as f64);
        if !(0.0..=max_ms).contains(&delay_ms) {
            return Err(Error::custom(format!("`delay_ms` must be 0 to {max_ms}")));
        }
        Ok(Duration::from_micros((delay_ms * 1e3).round() as u64))
    }
}
