//! Loopback ports for chains that run side by side.
//!
//! Binding port 0 and letting go leaves a gap in which anyone may take the port, and a killed node
//! needs its own port back. So ports come from below the range that kernels hand out, in blocks,
//! and a block belongs to whichever process listens on its first port.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
};

use anyhow::Context;
use rand::RngExt;

const POOL: Range<u16> = 12_000..32_000;
/// Holds the guard, and two ports for each node of the largest local chain.
const BLOCK: u16 = 1000;

/// Consecutive free ports that no other lease covers, until this is dropped.
pub struct PortLease {
    first: u16,
    _guard: TcpListener,
}

impl PortLease {
    pub fn take(count: usize) -> anyhow::Result<Self> {
        let wanted = u16::try_from(count).ok().filter(|&count| count < BLOCK);
        let wanted = wanted.with_context(|| format!("{count} ports are too many for one chain"))?;
        let mut blocks: Vec<u16> = POOL.step_by(BLOCK.into()).collect();
        let start = rand::rng().random_range(0..blocks.len());
        blocks.rotate_left(start);
        let lease = |block: u16| {
            let (_guard, first) = (listen(block).ok()?, block + 1);
            (first..first + wanted)
                .all(|port| listen(port).is_ok())
                .then_some(Self { first, _guard })
        };
        blocks.into_iter().find_map(lease).with_context(|| {
            format!("no {count} consecutive ports are free from {} to {}", POOL.start, POOL.end)
        })
    }

    pub fn first(&self) -> u16 {
        self.first
    }
}

pub(crate) fn listen(port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
}
