//! Loopback ports for chains that run side by side.
//!
//! Binding port 0 and letting go leaves a gap in which anyone may take the port, and a killed node
//! needs its own port back. So ports come from below the range that kernels hand out, in blocks,
//! and a block belongs to whichever process listens on its guard port.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
};

use anyhow::Context;
use rand::seq::SliceRandom;

const FIRST_GUARD: u16 = 12_000;
const BLOCKS: u16 = 1000;
const FIRST_PORT: u16 = FIRST_GUARD + BLOCKS;
const PORTS_PER_BLOCK: u16 = 16;

/// Consecutive free ports that no other lease covers, until this is dropped.
pub struct PortLease {
    first: u16,
    _guards: Vec<TcpListener>,
}

impl PortLease {
    pub fn take(count: usize) -> anyhow::Result<Self> {
        let failed = || format!("no {count} consecutive ports are free from {FIRST_PORT} up");
        let count = u16::try_from(count).with_context(failed)?;
        let blocks = count.div_ceil(PORTS_PER_BLOCK);
        let mut starts: Vec<u16> = (0..BLOCKS.saturating_sub(blocks)).collect();
        starts.shuffle(&mut rand::rng());
        let lease = |start: u16| {
            let guards = (start..start + blocks).map(|block| listen(FIRST_GUARD + block).ok());
            let _guards = guards.collect::<Option<_>>()?;
            let first = FIRST_PORT + start * PORTS_PER_BLOCK;
            (first..first + count)
                .all(|port| listen(port).is_ok())
                .then_some(Self { first, _guards })
        };
        starts.into_iter().find_map(lease).with_context(failed)
    }

    pub fn first(&self) -> u16 {
        self.first
    }
}

pub(crate) fn listen(port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
}
