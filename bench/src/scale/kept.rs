//! A grown chain in a folder. Only copies of it run, so every timing starts from the same state.

use std::{env, fs, path::Path};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sotto_client::{Exit, output::note, store};
use sotto_deploy::{ScratchChain, Topology};
use sotto_types::file;

use super::Size;

/// Written after the homes, so a folder that has it is whole.
const RECORD_FILE: &str = "scale.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Kept {
    pub size: Size,
    pub topology: Topology,
}

impl Kept {
    /// `None` if `folder` is ready to take a chain. That is settled now, as growing one is slow.
    pub fn find(folder: &Path) -> anyhow::Result<Option<Self>> {
        let entries = file::create_folder(folder).and_then(|()| fs::read_dir(folder));
        let place = folder.display();
        let is_empty = entries.with_context(|| format!("cannot use {place}"))?.next().is_none();
        match store::read::<Self>(&folder.join(RECORD_FILE))? {
            Some(kept) if (kept.topology.validators(), kept.topology.followers) == (1, 1) => {
                Ok(Some(kept))
            }
            None if is_empty => Ok(None),
            _ => Err(Exit::Usage.because(format!(
                "{place} is not empty, and holds no whole chain of this benchmark: choose another \
                 --dir"
            ))),
        }
    }

    pub async fn save(&self, chain: &mut ScratchChain, folder: &Path) -> anyhow::Result<()> {
        note(format!("Keeping the chain in {}", folder.display()));
        chain.save(folder).await?;
        store::create(&folder.join(RECORD_FILE), self)
    }

    pub fn restore(&self, folder: &Path) -> anyhow::Result<ScratchChain> {
        note(format!("Copying the chain in {}", folder.display()));
        ScratchChain::restore(&env::current_exe()?, &self.topology, folder)
    }
}
