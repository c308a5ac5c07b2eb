//! Whole nodes on real sockets and files, in one process.

mod api;
mod cluster;
mod explorer;
mod faucet;
mod home;
mod support;
