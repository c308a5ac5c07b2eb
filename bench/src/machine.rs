//! The machine that a figure was measured on, and what a run took from it.
//!
//! All of it comes from `/proc`. Where there is none, figures are absent, never guessed.

use std::{fs, num::NonZero, thread};

pub fn cpu_name() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    match ["model name", "cpu family", "model"].map(|name| field(&cpuinfo, name)) {
        // Virtual machines hide the part's name, but not its family and model.
        [Some(name), Some(family), Some(model)] => {
            format!("{name} (family {family}, model {model})")
        }
        _ => format!("an unidentified {} CPU", std::env::consts::ARCH),
    }
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// The resident memory of a process, in megabytes.
pub fn resident_mb(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes: f64 = field(&status, "VmRSS")?.strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

/// The time that all cores have spent since boot, in clock ticks.
#[derive(Debug, Clone, Copy)]
pub struct CpuTime {
    total: u64,
    idle: u64,
}

impl CpuTime {
    pub fn now() -> Option<Self> {
        let stat = fs::read_to_string("/proc/stat").ok()?;
        // user, nice, system, idle, iowait, irq, softirq, steal; later columns repeat these.
        let columns = stat.split_whitespace().skip(1).take(8);
        let ticks: Vec<u64> = columns.map(|ticks| ticks.parse().ok()).collect::<Option<_>>()?;
        Some(Self { total: ticks.iter().sum(), idle: ticks.get(3..5)?.iter().sum() })
    }

    /// The share of the whole machine that was in use since `earlier`, from 0 to 1.
    pub fn busy_since(self, earlier: Self) -> f64 {
        let total = self.total.saturating_sub(earlier.total).max(1);
        1.0 - self.idle.saturating_sub(earlier.idle) as f64 / total as f64
    }
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}
