//! An append-only file of checksummed records, each of them synced.

use std::{
    fs::{File, OpenOptions},
    io,
    os::unix::fs::FileExt,
    path::Path,
    sync::Arc,
};

use serde::Serialize;
use sotto_types::{ChainId, codec};

use crate::frame::{Frame, Framing, LogError, LogKind, Source};

/// Reads a log, from any thread and while it grows.
#[derive(Clone)]
pub(crate) struct LogReader {
    file: Arc<File>,
    pub framing: Framing,
}

pub(crate) struct LogWriter {
    log: LogReader,
    end: u64,
}

/// The bytes of a new log that holds `records`.
pub(crate) fn new_log<T: Serialize>(
    kind: LogKind,
    chain: ChainId,
    records: impl IntoIterator<Item = T>,
) -> io::Result<Vec<u8>> {
    let framing = Framing { salt: rand::random() };
    let mut bytes = framing.header(kind, chain);
    for record in records {
        bytes.extend(framing.frame(bytes.len() as u64, &codec::encode(&record))?);
    }
    Ok(bytes)
}

impl LogReader {
    pub fn open(path: &Path, kind: LogKind, chain: ChainId) -> Result<Self, LogError> {
        let file = OpenOptions::new().read(true).write(true).open(path)?;
        let framing = Framing::read_header(&file, kind, chain)?;
        Ok(Self { file: Arc::new(file), framing })
    }

    /// A frame that is known to have been written whole.
    pub fn read(&self, offset: u64) -> Result<Frame, LogError> {
        self.framing.read(&*self.file, offset)?.ok_or(LogError::Damaged(offset))
    }

    /// Bytes from inside a frame, which the caller must check.
    pub fn excerpt(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.fill(&mut bytes, offset).map(|()| bytes)
    }

    pub fn prefetch(&self, offset: u64, length: usize) {
        crate::index::prefetch(&self.file, offset, length);
    }

    pub fn size_bytes(&self) -> io::Result<u64> {
        self.file.size()
    }

    /// Visits each frame from `offset` on, then cuts off a torn last one so that more can follow.
    pub fn recover<E: From<LogError>>(
        &self,
        offset: u64,
        mut visit: impl FnMut(Frame) -> Result<(), E>,
    ) -> Result<LogWriter, E> {
        let mut end = offset;
        // After a killed process, the last frame may be whole but not yet on the disk.
        self.file.sync_data().map_err(LogError::Io)?;
        while let Some(frame) = self.framing.read(&*self.file, end)? {
            end = frame.end();
            visit(frame)?;
        }
        Ok(self.cut(end).map_err(LogError::Io)?)
    }

    /// A writer that goes on at `end`.
    pub fn cut(&self, end: u64) -> io::Result<LogWriter> {
        let torn_bytes = self.file.size()?.saturating_sub(end);
        if torn_bytes > 0 {
            tracing::warn!(offset = end, torn_bytes, "dropping a record that a crash cut short");
            self.file.set_len(end)?;
            self.file.sync_all()?;
        }
        Ok(LogWriter { log: self.clone(), end })
    }
}

impl LogWriter {
    /// Gives the record's offset once it is durable. After a failure, the log must be reopened:
    /// the kernel may have forgotten the pages that it could not write.
    pub fn append(&mut self, payload: &[u8]) -> io::Result<u64> {
        let offset = self.end;
        let frame = self.log.framing.frame(offset, payload)?;
        self.log.file.write_all_at(&frame, offset)?;
        self.log.file.sync_data()?;
        self.end += frame.len() as u64;
        Ok(offset)
    }
}
