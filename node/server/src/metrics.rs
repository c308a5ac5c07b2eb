//! Every Prometheus metric of a node.

use prometheus::{
    Gauge, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts,
    Registry, TextEncoder, core::Collector, exponential_buckets,
};
use sotto_replica::Lane;

pub(crate) struct Metrics {
    registry: Registry,
    pub network: NetworkMetrics,
    pub sampled: Sampled,
    pub building_tables: IntGauge,
    pub blocks_opened: IntCounterVec,
    pub block_stages: HistogramVec,
    pub block_envelopes: Histogram,
    pub transactions: IntCounterVec,
    pub submissions: IntCounterVec,
    pub job_waits: HistogramVec,
    pub job_runs: HistogramVec,
    pub replica_steps: Histogram,
    pub writes: HistogramVec,
    pub read_failures: IntCounter,
    pub timeouts: IntCounter,
    pub invalid_blocks: IntCounter,
    pub sync_failures: IntCounter,
    pub evidence: IntCounterVec,
    pub rejected_messages: IntCounterVec,
}

/// Set each time the metrics are read.
pub(crate) struct Sampled {
    pub ready: IntGauge,
    pub round: IntGauge,
    pub committed_height: IntGauge,
    pub executed_height: IntGauge,
    pub committed_age: Gauge,
    pub mempool_envelopes: IntGauge,
    pub mempool_bytes: IntGauge,
    pub validators: IntGauge,
    pub followers: IntGauge,
    pub archive_bytes: IntGauge,
    pub disk_free_bytes: IntGauge,
}

#[derive(Clone)]
pub(crate) struct NetworkMetrics {
    sent_bytes: IntCounterVec,
    received_bytes: IntCounterVec,
    dropped_frames: IntCounterVec,
    pub refused_connections: IntCounter,
}

pub(crate) struct LaneMetrics {
    pub sent_bytes: IntCounter,
    pub received_bytes: IntCounter,
    pub dropped_frames: IntCounter,
}

const LANES: [&str; 3] = ["consensus", "transactions", "sync"];

pub(crate) fn lane_label(lane: Lane) -> &'static str {
    LANES[lane as usize]
}

struct Builder(Registry);

impl Builder {
    fn add<M: Collector + Clone + 'static>(&self, metric: prometheus::Result<M>) -> M {
        let metric = metric.expect("the names here are valid");
        self.0.register(Box::new(metric.clone())).expect("the names here are distinct");
        metric
    }

    fn gauge(&self, name: &str, help: &str) -> IntGauge {
        self.add(IntGauge::new(name, help))
    }

    fn counter(&self, name: &str, help: &str) -> IntCounter {
        self.add(IntCounter::new(name, help))
    }

    /// The `values` show from the start: a rate cannot see a series go from absent to one.
    fn counters(&self, name: &str, label: &str, values: &[&str], help: &str) -> IntCounterVec {
        let counters = self.add(IntCounterVec::new(Opts::new(name, help), &[label]));
        values.iter().for_each(|value| drop(counters.with_label_values(&[value])));
        counters
    }

    fn timers(&self, name: &str, label: &str, help: &str) -> HistogramVec {
        self.add(HistogramVec::new(seconds(name, help), &[label]))
    }
}

/// From 0.1 ms to 10 s, ten buckets to a decade.
fn seconds(name: &str, help: &str) -> HistogramOpts {
    const STEPS: [u32; 10] = [100, 125, 160, 200, 250, 320, 400, 500, 640, 800];
    let microseconds = (0..5).flat_map(|decade| STEPS.map(|step| step * 10u32.pow(decade)));
    let bounds = microseconds.chain([10_000_000]).map(|bound| f64::from(bound) / 1e6);
    HistogramOpts::new(name, help).buckets(bounds.collect())
}

impl Metrics {
    #[rustfmt::skip] // One metric to a line reads as a table.
    pub fn new() -> anyhow::Result<Self> {
        let new = Builder(Registry::new());
        let sizes = HistogramOpts::new("sotto_block_envelopes", "Envelopes in each block that has any");
        let offences = ["double_proposal", "double_vote", "double_commit_vote", "double_timeout", "bad_share"];
        Ok(Self {
            network: NetworkMetrics {
                sent_bytes: new.counters("sotto_network_sent_bytes_total", "lane", &LANES, "Bytes of frames sent"),
                received_bytes: new.counters("sotto_network_received_bytes_total", "lane", &LANES, "Bytes of frames received"),
                dropped_frames: new.counters("sotto_network_dropped_frames_total", "lane", &LANES, "Frames dropped from a slow peer's queue"),
                refused_connections: new.counter("sotto_network_refused_connections_total", "Callers that did not become peers"),
            },
            sampled: Sampled {
                ready: new.gauge("sotto_ready", "1 if the node is keeping up with a live chain"),
                round: new.gauge("sotto_round", "The current round"),
                committed_height: new.gauge("sotto_committed_height", "The latest committed block"),
                executed_height: new.gauge("sotto_executed_height", "The latest executed block"),
                committed_age: new.add(Gauge::new("sotto_committed_age_seconds", "The age of the latest committed block")),
                mempool_envelopes: new.gauge("sotto_mempool_envelopes", "Envelopes in the mempool"),
                mempool_bytes: new.gauge("sotto_mempool_bytes", "Memory that the mempool uses"),
                validators: new.gauge("sotto_connected_validators", "Other validators that are connected"),
                followers: new.gauge("sotto_connected_followers", "Followers that are connected"),
                archive_bytes: new.gauge("sotto_archive_bytes", "The size of the archive"),
                disk_free_bytes: new.gauge("sotto_disk_free_bytes", "Room left for the data folder"),
            },
            building_tables: new.gauge("sotto_building_tables", "1 while a new validator builds its decryption tables"),
            blocks_opened: new.counters("sotto_blocks_opened_total", "path", &["fast", "slow", "replay"], "Blocks with envelopes, by how they were opened"),
            block_stages: new.timers("sotto_block_stage_seconds", "stage", "From the leader's send to each stage, for blocks opened from shares"),
            block_envelopes: new.add(Histogram::with_opts(sizes.buckets(exponential_buckets(1.0, 2.0, 13)?))),
            transactions: new.counters("sotto_transactions_total", "outcome", &["executed"], "Transactions run"),
            submissions: new.counters("sotto_submissions_total", "result", &["accepted"], "Envelopes given to the API"),
            job_waits: new.timers("sotto_job_wait_seconds", "kind", "How long cryptographic jobs were queued"),
            job_runs: new.timers("sotto_job_seconds", "kind", "How long cryptographic jobs ran"),
            replica_steps: new.add(Histogram::with_opts(seconds("sotto_replica_step_seconds", "Time to handle one event, execution included"))),
            writes: new.timers("sotto_write_seconds", "log", "Time to write and fsync"),
            read_failures: new.counter("sotto_read_failures_total", "Reads of the archive or its indexes that failed"),
            timeouts: new.counter("sotto_timeouts_total", "Rounds that this validator gave up on"),
            invalid_blocks: new.counter("sotto_invalid_blocks_total", "Proposals that broke the rules"),
            sync_failures: new.counter("sotto_sync_failures_total", "Ranges that came late, empty or wrong"),
            evidence: new.counters("sotto_evidence_total", "kind", &offences, "Proofs of misbehaviour found"),
            rejected_messages: new.counters("sotto_rejected_messages_total", "lane", &LANES, "Messages that were malformed or wrongly signed"),
            registry: new.0,
        })
    }

    pub fn text(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }

    pub fn read_failed(&self, error: &anyhow::Error) {
        self.read_failures.inc();
        // Anyone can ask for a damaged block again and again.
        if self.read_failures.get().is_power_of_two() {
            tracing::error!("{error:#}");
        }
    }
}

impl NetworkMetrics {
    pub fn lane(&self, lane: Lane) -> LaneMetrics {
        let label = [lane_label(lane)];
        LaneMetrics {
            sent_bytes: self.sent_bytes.with_label_values(&label),
            received_bytes: self.received_bytes.with_label_values(&label),
            dropped_frames: self.dropped_frames.with_label_values(&label),
        }
    }
}

/// The name that a unit variant has in the API, for use as a label.
pub(crate) fn label(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant)
        .ok()
        .and_then(|name| name.as_str().map(Into::into))
        .unwrap_or_default()
}
