//! A limit on file size stands in for a full disk. It holds for the whole process, so this test
//! has one to itself.

#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "node/support.rs"]
mod support;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use sotto_api::Transaction;
use support::*;
use tokio::signal::unix::{SignalKind, signal};

#[test]
fn a_failed_write_stops_the_node_and_it_resumes_with_nothing_lost() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _handled = runtime.block_on(async { signal(SignalKind::from_raw(Signal::XFSZ.as_raw())) });
    let mut net = Net::running(1, "btx");
    let paid = net.pay(0);

    // The limit falls inside a record, which is then torn.
    let journal_bytes = std::fs::metadata(net.home(0).join("data/journal")).unwrap().len();
    let (node, unlimited) = (net.take(0), getrlimit(Resource::Fsize));
    setrlimit(Resource::Fsize, Rlimit { current: Some(journal_bytes + 50), ..unlimited }).unwrap();
    let failed = runtime.block_on(async { tokio::time::timeout(PATIENCE, node.failed()).await });
    let stopped = node.stop();
    setrlimit(Resource::Fsize, unlimited).unwrap();
    failed.unwrap();
    let reason = format!("{:#}", stopped.unwrap_err());
    assert!(reason.contains("stopped signing") && reason.contains("File too large"), "{reason}");

    assert_eq!(net.start(0).transaction(paid.id).json::<Transaction>(), paid);
    net.pay(0);
}
