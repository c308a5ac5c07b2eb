//! The nodes that a wallet may talk to: one at a time, and the next when that one fails.

use std::cell::{Cell, OnceCell};

use anyhow::ensure;
use sotto_ledger::ChainSpec;

use super::pin::Pin;
use crate::{Client, ClientError, Rpc, output::note};

pub(super) struct Nodes {
    nodes: Vec<Node>,
    current: Cell<usize>,
    pin: Pin,
    chain: OnceCell<ChainSpec>,
}

struct Node {
    client: Client,
    is_on_pinned_chain: Cell<bool>,
    has_failed: Cell<bool>,
}

impl Nodes {
    pub fn new(urls: Vec<Rpc>, pin: Pin) -> anyhow::Result<Self> {
        let mut nodes: Vec<Node> = Vec::new();
        for rpc in urls {
            if nodes.iter().all(|node| *node.client.rpc() != rpc) {
                let (is_on_pinned_chain, has_failed) = Default::default();
                nodes.push(Node { client: Client::new(rpc)?, is_on_pinned_chain, has_failed });
            }
        }
        ensure!(!nodes.is_empty(), "no node is given");
        Ok(Self { nodes, current: Cell::new(0), pin, chain: OnceCell::new() })
    }

    /// The node in use.
    pub fn rpc(&self) -> &Rpc {
        self.nodes[self.current.get()].client.rpc()
    }

    /// Finds a node of the pinned chain, a ready one if there is any, and gives the chain's spec.
    pub async fn connect(&self) -> anyhow::Result<&ChainSpec> {
        for _ in &self.nodes {
            let is_best = async |node: &Client| {
                Ok(self.nodes.len() == 1 || self.keep_if(node, node.status().await?.ready))
            };
            if self.ask(is_best).await? {
                break;
            }
        }
        Ok(self.chain.get().expect("a node that has answered has shown its chain"))
    }

    /// Runs `requests` on one node of the pinned chain, and from the start on the next if they
    /// fail. So what they learn is one node's view, and they must be safe to repeat.
    pub async fn ask<T>(
        &self,
        mut requests: impl AsyncFnMut(&Client) -> Result<T, ClientError>,
    ) -> anyhow::Result<T> {
        self.in_turn(async |client| {
            let node = &self.nodes[self.position(client)];
            if !node.is_on_pinned_chain.get() {
                let spec = self.pin.check(client).await?;
                // The pin may be changed while a command runs.
                ensure!(*self.chain.get_or_init(|| spec.clone()) == spec, "the pin has changed");
                node.is_on_pinned_chain.set(true);
            }
            Ok(requests(client).await?)
        })
        .await
    }

    /// Tries each node once, whatever its chain, until one answers.
    pub async fn in_turn<T>(
        &self,
        mut attempt: impl AsyncFnMut(&Client) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let (mut index, mut untried) = (self.current.get(), self.nodes.len());
        loop {
            let client = &self.nodes[index].client;
            let error = match attempt(client).await {
                Err(error) if !error.downcast_ref().is_some_and(ClientError::is_final) => error,
                answer => return answer,
            };
            untried -= 1;
            if untried == 0 {
                return Err(error);
            }
            index = self.leave(index, &format!("{error:#}"));
        }
    }

    /// Moves on from a node that answers, but is not ready: it is cut off, or catching up.
    pub fn keep_if(&self, node: &Client, is_ready: bool) -> bool {
        if !is_ready && self.nodes.len() > 1 {
            self.leave(self.position(node), &format!("{} is not ready", node.rpc()));
        }
        is_ready
    }

    fn leave(&self, index: usize, cause: &str) -> usize {
        let next = (index + 1) % self.nodes.len();
        if !self.nodes[index].has_failed.replace(true) {
            note(format!("warning: {cause}\nTrying {} instead", self.nodes[next].client.rpc()));
        }
        self.current.set(next);
        next
    }

    fn position(&self, client: &Client) -> usize {
        let found = self.nodes.iter().position(|node| node.client.rpc() == client.rpc());
        found.expect("every client is one of these nodes")
    }
}
