//! The journal: signing state, unexecuted blocks, certificates and evidence. It stays small.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use sotto_replica::Record;
use sotto_types::{
    ChainId,
    codec::{self, DecodeError},
    file::{self, Access},
};

use crate::{
    DataFolder, JOURNAL_FILE,
    frame::{HEADER_BYTES, LogError, LogKind},
    log::{LogReader, LogWriter, new_log},
};

/// Records share a frame, and so one fsync, until it is this long.
const FRAME_BYTES: usize = 16 << 20;

const REMEDY: &str = "Without a whole journal, a validator could sign twice in one round. Never \
    restore one from a backup. Delete it, run the node with --follow until it has caught up past \
    the time when it stopped, then start it as usual";

pub struct Journal {
    path: PathBuf,
    chain: ChainId,
    writer: LogWriter,
}

impl Journal {
    /// Makes an empty journal, for a node that has never signed on this chain.
    pub fn create(folder: &DataFolder, chain: ChainId) -> anyhow::Result<()> {
        let path = folder.join(JOURNAL_FILE);
        let bytes = new_log::<Record>(LogKind::Journal, chain, [])?;
        file::create(&path, &bytes, Access::Public).with_context(|| cannot_write(&path))
    }

    /// Reads every record, and drops a torn last one. Only a node that will not sign may start
    /// without a journal.
    pub fn open(
        folder: &DataFolder,
        chain: ChainId,
        will_sign: bool,
    ) -> anyhow::Result<(Self, Vec<Record>)> {
        let path = folder.join(JOURNAL_FILE);
        if !path.exists() {
            anyhow::ensure!(!will_sign, "{} is missing. {REMEDY}", path.display());
            Self::create(folder, chain)?;
        }
        let mut records = Vec::new();
        let writer = LogReader::open(&path, LogKind::Journal, chain).and_then(|log| {
            log.recover(HEADER_BYTES, |frame| {
                let decoded = Self::decode(&frame.payload);
                records.extend(decoded.or(Err(LogError::Damaged(frame.offset)))?);
                Ok(())
            })
        });
        let writer = writer.map_err(|error| match error {
            LogError::Damaged(_) => anyhow!("cannot use {}: {error}. {REMEDY}", path.display()),
            _ => anyhow!("cannot use {}: {error}", path.display()),
        })?;
        Ok((Self { path, chain, writer }, records))
    }

    /// The records in one frame.
    pub fn decode(mut payload: &[u8]) -> Result<Vec<Record>, DecodeError> {
        let mut records = Vec::new();
        while !payload.is_empty() {
            let record;
            (record, payload) = codec::decode_prefix(payload)?;
            records.push(record);
        }
        Ok(records)
    }

    /// Returns once the records are durable. After a failure, write nothing more.
    pub fn append(&mut self, records: &[Record]) -> anyhow::Result<()> {
        let mut payload = Vec::new();
        for (written, record) in (1..).zip(records) {
            codec::encode_into(record, &mut payload);
            if written == records.len() || payload.len() >= FRAME_BYTES {
                self.writer.append(&payload).with_context(|| cannot_write(&self.path))?;
                payload.clear();
            }
        }
        Ok(())
    }

    /// Swaps the whole journal for `records`, atomically. After a failure, write nothing more.
    pub fn replace(&mut self, records: &[Record]) -> anyhow::Result<()> {
        let swap = || -> anyhow::Result<_> {
            let bytes = new_log(LogKind::Journal, self.chain, records)?;
            file::replace(&self.path, &bytes, Access::Public)?;
            Ok(LogReader::open(&self.path, LogKind::Journal, self.chain)?.cut(bytes.len() as u64)?)
        };
        self.writer = swap().with_context(|| cannot_write(&self.path))?;
        Ok(())
    }
}

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
