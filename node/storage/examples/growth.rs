//! Measures how storage grows over a million transactions, in blocks of 20 among 10,000 accounts.
//! It reads memory use from `/proc`, so it runs on Linux.
//!
//! ```text
//! cargo run --release -p sotto-storage --example growth
//! ```

#[path = "../tests/disk/chain.rs"]
mod chain;

use std::{fs, os::unix::fs::MetadataExt, path::Path, time::Instant};

use anyhow::Context;
use sotto_storage::{ARCHIVE_FILE, Archive, DataFolder, STORE_FOLDER};
use sotto_types::TxId;

const ACCOUNTS: u64 = 10_000;
const BLOCK_TRANSACTIONS: usize = 20;
const BLOCKS_PER_ROW: usize = 10_000;
/// About that of a `btx` envelope.
const ENVELOPE_BYTES: usize = 600;

fn main() -> anyhow::Result<()> {
    let root = tempfile::tempdir()?;
    let folder = DataFolder::lock(root.path())?;
    let mut maker = chain::ChainMaker::new(ACCOUNTS);
    (maker.recipients, maker.envelope_bytes) = (ACCOUNTS, ENVELOPE_BYTES);
    let mut archive = Archive::open(&folder, &maker.genesis)?.archive;
    println!("transactions  memory MB  archive MB  store MB  start ms  failed lookup us");
    for _ in 0..5 {
        for _ in 0..BLOCKS_PER_ROW {
            let (block, changes) = maker.block(BLOCK_TRANSACTIONS);
            archive.append(&block, changes)?;
        }
        let memory = resident_megabytes()?;
        drop(archive);
        let started = Instant::now();
        archive = Archive::open(&folder, &maker.genesis)?.archive;
        let (start, history, started) = (started.elapsed(), archive.history(), Instant::now());
        history.transaction(TxId([0; 32]))?;
        let lookup = started.elapsed();
        println!(
            "{:12}  {memory:9}  {:10}  {:8}  {:8}  {:16}",
            history.transactions(),
            disk_bytes(&folder.join(ARCHIVE_FILE))? / 1_000_000,
            disk_bytes(&folder.join(STORE_FOLDER))? / 1_000_000,
            start.as_millis(),
            lookup.as_micros(),
        );
    }
    Ok(())
}

fn resident_megabytes() -> anyhow::Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? * 1024 / 1_000_000)
}

fn disk_bytes(path: &Path) -> std::io::Result<u64> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| disk_bytes(&entry?.path())).sum()
    } else {
        Ok(fs::metadata(path)?.blocks() * 512)
    }
}
