//! The folder from which the nodes' container image is built. No secret goes into it.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, ensure};

use super::out::Out;

/// Who runs a node in a container.
pub const USER_ID: u32 = 10001;

#[derive(clap::Args)]
pub struct ImageArgs {
    /// The Linux build of sotto that goes into the image [default: this program]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

impl ImageArgs {
    pub fn read_binary(&self) -> anyhow::Result<Vec<u8>> {
        let path = self.binary.clone().map_or_else(env::current_exe, Ok)?;
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            bytes.starts_with(b"\x7fELF"),
            "{} is not a Linux program: give a Linux build of sotto with --binary",
            path.display()
        );
        Ok(bytes)
    }

    /// The image is its base with all that is under `image/root`.
    pub fn write(&self, out: &Out) -> anyhow::Result<()> {
        out.program("image/root/usr/local/bin/sotto", self.read_binary()?)?;
        let dockerfile = format!(include_str!("../../templates/Dockerfile"), user = USER_ID);
        out.public("image/Dockerfile", dockerfile)
    }
}
