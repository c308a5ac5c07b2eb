//! The addresses of each node of each chain, on hosts or in containers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Context;
use sotto_client::Exit;
use sotto_server::home::{HostPort, Listen};
use toml::Spanned;

use crate::{
    Roster, RosterChain, RosterNode,
    plan::{Member, Plan},
};

const PORTS_PER_CHAIN: usize = 2;

/// One node of one chain.
pub struct Site {
    /// Its service's name, distinct within a deployment.
    pub name: String,
    pub listen: Listen,
    /// Where other nodes call it. No one calls a follower.
    pub peer: Option<HostPort>,
    /// Where Prometheus finds its API.
    pub scrape: Option<HostPort>,
    /// Where `sotto status` finds it.
    pub entry: RosterNode,
}

/// For each chain, a site for each member.
pub struct Layout(pub Vec<Vec<Site>>);

/// An address of a topology file, moved to the ports of one chain.
#[derive(Clone)]
struct Endpoint {
    host: String,
    port: u16,
}

/// A port that a line of the file has taken.
struct Claim {
    machine: String,
    listen: SocketAddr,
    line: usize,
}

impl Layout {
    pub fn hosts(plan: &Plan) -> anyhow::Result<Self> {
        let mut is_one_machine = true;
        for validator in plan.validators() {
            let problem = "on hosts, a validator needs `peer = \"host:port\"`";
            let peer = validator.peer.as_ref();
            let peer = peer.ok_or_else(|| plan.source.blame(&validator.name, problem))?;
            let endpoint = Endpoint::of(plan, peer, 0)?;
            if endpoint.ip().is_some_and(|ip| ip.is_unspecified()) {
                return Err(plan.source.blame(peer, "give the address that other nodes call"));
            }
            is_one_machine &= endpoint.is_loopback();
        }
        let mut claims = Vec::new();
        Self::build(plan, |chain, index, name| {
            let member = &plan.members[index];
            let shifted = |given: &Option<_>| {
                given.as_ref().map(|address| Endpoint::of(plan, address, chain)).transpose()
            };
            let (peer, api) = (shifted(&member.peer)?, shifted(&member.api)?);
            let api = api.unwrap_or_else(|| {
                let default = Listen::default().api;
                let port = default.port() + (PORTS_PER_CHAIN * chain) as u16;
                Endpoint { host: default.ip().to_string(), port }
            });
            let any_port = (Ipv4Addr::LOCALHOST, 0).into();
            let listen = Listen {
                peer: peer.as_ref().map_or(any_port, Endpoint::listen),
                api: api.listen(),
            };
            let machine = match peer.as_ref().or(Some(&api).filter(|api| !api.is_loopback())) {
                _ if is_one_machine => String::new(),
                Some(endpoint) => endpoint.host.clone(),
                None => member.name().to_string(),
            };
            claim(plan, &mut claims, &machine, listen.peer, member, member.peer.as_ref())?;
            claim(plan, &mut claims, &machine, listen.api, member, member.api.as_ref())?;

            let reachable = if api.ip().is_some_and(|ip| ip.is_unspecified()) {
                peer.clone().map(|peer| Endpoint { port: api.port, ..peer })
            } else {
                (is_one_machine || !api.is_loopback()).then_some(api)
            };
            let scrape = reachable.map(Endpoint::address).transpose()?;
            let peer =
                peer.filter(|_| plan.is_validator(index)).map(Endpoint::address).transpose()?;
            let entry = entry(member, scrape.as_ref(), peer.clone());
            Ok(Site { name, listen, peer, scrape, entry })
        })
    }

    /// Each API is published on loopback, at a port of its own from `first_port` up.
    pub fn compose(plan: &Plan, first_port: u16) -> anyhow::Result<Self> {
        Self::build(plan, |chain, index, name| {
            let port = Self::published_port(plan, first_port, chain, index)?;
            let published = SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into();
            let entry = entry(&plan.members[index], Some(&published), None);
            Ok(Site { entry, ..container(plan, index, &name, &name)? })
        })
    }

    pub fn kubernetes(plan: &Plan) -> anyhow::Result<Self> {
        Self::build(plan, |_, index, name| {
            container(plan, index, &name, &format!("{name}.{}.svc", plan.name))
        })
    }

    pub fn published_port(
        plan: &Plan,
        first: u16,
        chain: usize,
        member: usize,
    ) -> anyhow::Result<u16> {
        let port = usize::from(first) + chain * plan.members.len() + member;
        let problem = || Exit::Usage.because("the nodes' ports run past 65535: lower --base-port");
        u16::try_from(port).map_err(|_| problem())
    }

    /// It names no chain ids, which only dealing gives.
    pub fn roster(&self, plan: &Plan) -> Roster {
        let chains = plan.chains.iter().zip(&self.0).map(|(chain, sites)| RosterChain {
            backend: Some(chain.backend.to_string()),
            chain_id: None,
            nodes: sites.iter().map(|site| site.entry.clone()).collect(),
        });
        Roster::new(chains.collect())
    }

    fn build(
        plan: &Plan,
        mut site: impl FnMut(usize, usize, String) -> anyhow::Result<Site>,
    ) -> anyhow::Result<Self> {
        let chains = plan.chains.iter().enumerate().map(|(position, chain)| {
            (plan.members.iter().enumerate())
                .map(|(index, member)| {
                    site(position, index, format!("{}-{}", member.name(), chain.name))
                })
                .collect()
        });
        chains.collect::<Result<_, _>>().map(Self)
    }
}

/// A container has a network of its own, so it listens on the usual ports of every interface.
fn container(plan: &Plan, index: usize, name: &str, host: &str) -> anyhow::Result<Site> {
    let mut listen = Listen::default();
    listen.api.set_ip(listen.peer.ip());
    let at = |address: SocketAddr| Endpoint { host: host.into(), port: address.port() }.address();
    let (api, peer) = (at(listen.api)?, plan.is_validator(index).then_some(at(listen.peer)?));
    let entry = entry(&plan.members[index], Some(&api), peer.clone());
    Ok(Site { name: name.into(), listen, peer, scrape: Some(api), entry })
}

fn entry(member: &Member, api: Option<&HostPort>, peer: Option<HostPort>) -> RosterNode {
    RosterNode {
        name: member.name().to_string(),
        rpc: api.map(|api| format!("http://{api}")),
        peer,
    }
}

fn claim(
    plan: &Plan,
    claims: &mut Vec<Claim>,
    machine: &str,
    listen: SocketAddr,
    member: &Member,
    given: Option<&Spanned<HostPort>>,
) -> anyhow::Result<()> {
    let (source, port) = (&plan.source, listen.port());
    let overlaps = |other: &&Claim| {
        let (a, b) = (listen.ip(), other.listen.ip());
        (other.machine.as_str(), other.listen.port()) == (machine, port)
            && (a == b || a.is_unspecified() || b.is_unspecified())
    };
    if let Some(Claim { line, .. }) = claims.iter().find(overlaps).filter(|_| port != 0) {
        let problem = format!(
            "port {port} is taken on this machine by line {line} (`api` is {} unless given, and \
             each backend adds {PORTS_PER_CHAIN} to every port)",
            Listen::default().api
        );
        return Err(match given {
            Some(address) => source.blame(address, problem),
            None => source.blame(&member.name, problem),
        });
    }
    let line = given.map_or_else(|| source.line_of(&member.name), |at| source.line_of(at));
    claims.push(Claim { machine: machine.into(), listen, line });
    Ok(())
}

impl Endpoint {
    fn of(plan: &Plan, address: &Spanned<HostPort>, chain: usize) -> anyhow::Result<Self> {
        let (host, port) = address.get_ref().as_str().rsplit_once(':').context("no port")?;
        let port = u16::try_from(port.parse::<usize>()? + PORTS_PER_CHAIN * chain);
        let problem = "the ports of the later backends run past 65535";
        let port = port.map_err(|_| plan.source.blame(address, problem))?;
        Ok(Self { host: host.to_ascii_lowercase(), port })
    }

    fn ip(&self) -> Option<IpAddr> {
        match self.host.as_str() {
            "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
            host => host.trim_matches(['[', ']']).parse().ok(),
        }
    }

    fn is_loopback(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_loopback())
    }

    /// A name or a public address may belong to a NAT gateway, and so cannot be bound.
    fn listen(&self) -> SocketAddr {
        // RFC 6598's range, which overlay networks use.
        let is_shared = |ip: Ipv4Addr| matches!(ip.octets(), [100, 64..128, ..]);
        let ip = match self.ip() {
            Some(IpAddr::V4(ip)) if ip.is_loopback() || ip.is_private() || is_shared(ip) => {
                IpAddr::V4(ip)
            }
            Some(IpAddr::V6(ip)) if ip.is_loopback() || ip.is_unique_local() => ip.into(),
            Some(IpAddr::V6(_)) => Ipv6Addr::UNSPECIFIED.into(),
            _ => Ipv4Addr::UNSPECIFIED.into(),
        };
        SocketAddr::new(ip, self.port)
    }

    fn address(self) -> anyhow::Result<HostPort> {
        Ok(format!("{}:{}", self.host, self.port).parse()?)
    }
}
