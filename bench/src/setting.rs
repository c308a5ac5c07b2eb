//! What a figure from real processes depends on, besides its load.

use std::fmt;

use serde::Serialize;
use sotto_deploy::Topology;

use crate::machine;

#[derive(Serialize)]
pub struct Setting {
    /// As against simulated or quoted.
    source: &'static str,
    version: &'static str,
    cpu: String,
    cores: usize,
    optimized: bool,
    validators: usize,
    regions: Vec<String>,
}

impl Setting {
    pub fn of(topology: &Topology) -> Self {
        Self {
            source: "measured",
            version: env!("CARGO_PKG_VERSION"),
            cpu: machine::cpu_name(),
            cores: machine::cores(),
            optimized: !cfg!(debug_assertions),
            validators: topology.validators(),
            regions: topology.geography.regions().iter().take(topology.nodes()).cloned().collect(),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cpu, cores, validators, regions, .. } = self;
        writeln!(f, "Measured on {cpu}.")?;
        let share = if *validators == 1 { "validator has" } else { "validators share" };
        write!(f, "{validators} {share} {cores} cores, in {}.", regions.join(", "))?;
        if !self.optimized {
            write!(f, "\nThis is a debug build: use --release for figures worth quoting.")?;
        }
        Ok(())
    }
}
