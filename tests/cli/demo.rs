//! `sotto demo`.

use std::fs;

use rustix::process::{Signal, kill_process_group};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::support::{Finished, finish, is_alive, pid, sotto, within_patience};

/// Runs in `folder`, and takes it for its temporary files too.
fn demo(flags: &str, folder: &TempDir) -> Command {
    let mut command = sotto(&format!("demo {flags}"));
    command.current_dir(folder).env("TMPDIR", folder.path()).env("HOME", folder.path());
    command
}

fn pids(text: &str) -> Vec<u32> {
    text.split(" pid ")
        .skip(1)
        .map(|s| s.split_whitespace().next().unwrap().parse().unwrap())
        .collect()
}

fn assert_nothing_left(folder: &TempDir, validators: &[u32]) {
    assert_eq!(validators.len(), 4);
    assert!(!validators.iter().any(|&pid| is_alive(pid)));
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
}

#[tokio::test]
async fn the_demo_compares_both_chains_and_leaves_nothing_behind() {
    let folder = TempDir::new().unwrap();
    let finished = finish(&mut demo("--json", &folder)).await.exits(0, "the same state root");
    let report = finished.json();
    for (index, backend) in ["btx", "plaintext"].into_iter().enumerate() {
        let run = &report["runs"][index];
        assert_eq!(run["backend"], backend);
        assert!(run["proposal_to_execution_ms"]["p50"].is_f64(), "{run}");
    }
    // As sent, as opened, and in the plaintext chain's mempool, but not in the encrypted one's.
    assert_eq!(finished.stderr.matches("March rent").count(), 3, "{}", finished.stderr);
    assert_nothing_left(&folder, &pids(&finished.stderr));
}

#[tokio::test]
async fn ctrl_c_leaves_no_process_or_file_behind() {
    let folder = TempDir::new().unwrap();
    let mut child = demo("", &folder).process_group(0).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut validators = Vec::new();
    while validators.len() < 4 {
        let line = within_patience("the demo speaks", lines.next_line()).await.unwrap();
        validators.extend(pids(&line.expect("the demo ended early")));
    }
    // As a terminal does.
    kill_process_group(pid(child.id().unwrap()), Signal::INT).unwrap();
    let output = within_patience("the demo ends", child.wait_with_output()).await.unwrap();
    Finished::from(output).exits(130, "interrupted");
    assert_nothing_left(&folder, &validators);
}
