//! Turns what the replica reports into metrics, logs and server-sent events.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::response::sse;
use crossbeam_channel::{Sender, bounded};
use sotto_replica::{ArchivedBlock, Path, Report};
use tokio::sync::broadcast;

use crate::{
    metrics::{Metrics, label},
    records::{self, KnownBlock},
    sync::Supervisor,
};

const MAX_WAITING: usize = 256;
/// How often the log says that the chain is moving.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) enum News {
    Report(Report),
    Executed(Arc<ArchivedBlock>),
}

struct Reporter {
    metrics: Arc<Metrics>,
    events: broadcast::Sender<sse::Event>,
    next_progress: Instant,
    /// Since the last line of progress.
    transactions: usize,
}

pub(crate) fn start(
    metrics: Arc<Metrics>,
    events: broadcast::Sender<sse::Event>,
    supervisor: &Supervisor,
) -> anyhow::Result<Sender<News>> {
    let (sender, news) = bounded(MAX_WAITING);
    let mut reporter = Reporter { metrics, events, next_progress: Instant::now(), transactions: 0 };
    supervisor.thread("news", move || {
        for news in news {
            match news {
                News::Report(report) => reporter.report(report),
                News::Executed(block) => reporter.executed(block),
            }
        }
    })?;
    Ok(sender)
}

impl Reporter {
    fn report(&self, report: Report) {
        match report {
            Report::Committed(block) => self.announce("committed", &KnownBlock::Committed(block)),
            Report::TimedOut(round) => {
                self.metrics.timeouts.inc();
                tracing::info!(round = round.0, "round timed out");
            }
            Report::InvalidBlock { round, author, reason } => {
                self.metrics.invalid_blocks.inc();
                tracing::warn!(round = round.0, validator = author.0, reason, "invalid proposal");
            }
            Report::SyncFailed(peer) => {
                self.metrics.sync_failures.inc();
                tracing::debug!(%peer, "a range came late, empty or wrong");
            }
            Report::Evidence(evidence) => {
                let sotto_api::Evidence { validator, kind, round, .. } =
                    records::evidence(&evidence);
                self.metrics.evidence.with_label_values(&[&kind]).inc();
                tracing::warn!(
                    validator = validator.0,
                    kind,
                    round = round.0,
                    "a validator misbehaved"
                );
            }
        }
    }

    fn executed(&mut self, archived: Arc<ArchivedBlock>) {
        self.measure(&archived);
        self.announce("executed", &KnownBlock::Executed(archived.clone()));
        let (height, state_root) = (archived.block().height().0, archived.state_root);
        let envelopes = archived.receipts.len();
        tracing::debug!(height, envelopes, path = archived.path.map(label), %state_root, "executed a block");
        self.transactions += envelopes;
        if Instant::now() >= self.next_progress {
            self.next_progress = Instant::now() + PROGRESS_INTERVAL;
            let transactions = std::mem::take(&mut self.transactions);
            tracing::info!(height, transactions, %state_root, "executed");
        }
    }

    fn measure(&self, archived: &ArchivedBlock) {
        let (Some(path), metrics) = (archived.path, &self.metrics) else { return };
        metrics.blocks_opened.with_label_values(&[label(path)]).inc();
        metrics.block_envelopes.observe(archived.receipts.len() as f64);
        for receipt in &archived.receipts {
            metrics.transactions.with_label_values(&[label(receipt.outcome)]).inc();
        }
        // A replayed block's times say how long this node was away.
        if path == Path::Replay {
            return;
        }
        let seen = &archived.timeline;
        for (stage, time) in [
            ("received", seen.received),
            ("voted", seen.voted),
            ("certified", seen.certified),
            ("committed", seen.committed),
            ("share_quorum", seen.share_quorum),
            ("precomputed", seen.precomputed),
            ("opened", seen.opened),
            ("executed", seen.executed),
        ] {
            if let Some(elapsed) = time.map(|time| time.since(archived.block().header().time)) {
                metrics.block_stages.with_label_values(&[stage]).observe(elapsed.as_secs_f64());
            }
        }
    }

    fn announce(&self, name: &str, block: &KnownBlock) {
        if self.events.receiver_count() > 0 {
            let data = serde_json::to_string(&block.event()).expect("an event holds no map");
            // The last subscriber may have left since.
            let _ = self.events.send(sse::Event::default().event(name).data(data));
        }
    }
}
