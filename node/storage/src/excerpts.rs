//! Reading a part of an archived block without the rest, which may be thousands of times larger.
//!
//! A block has one row for its outline and then one for each transaction. A row names two spans of
//! the archive, and has a checksum of its own, since the frame's covers only the whole:
//!
//! ```text
//! block    header, count | envelope .. envelope | proof, opening | receipt .. receipt | execution
//! row 0    ^^^^^^^^^^^^^                                                                ^^^^^^^^^
//! row 1                    ^^^^^^^^                                ^^^^^^^
//! ```

use std::{fs::File, io, ops::Range, os::unix::fs::FileExt, path::Path};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sotto_consensus::Header;
use sotto_ledger::Receipt;
use sotto_replica::{ArchivedBlock, Timeline};
use sotto_types::{Blob, Height, StateRoot, Timestamp, ValidatorId, codec};

use crate::{
    frame::{Frame, Source},
    index::{self, Bookmark, Place},
    log::LogReader,
};

const ROW_BYTES: usize = 32;
const DAMAGED: &str = "the archive or the index of excerpts is damaged";

/// An archived block without its transactions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outline {
    pub header: Header,
    pub envelopes: usize,
    pub execution: Execution,
}

/// The fields that end an [`ArchivedBlock`], in its order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Execution {
    pub state_root: StateRoot,
    pub path: Option<sotto_replica::Path>,
    pub sharers: Vec<ValidatorId>,
    pub timeline: Timeline,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ArchivedTransaction {
    pub place: Place,
    /// Its block's.
    pub time: Timestamp,
    pub envelope: Blob,
    pub receipt: Receipt,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Span {
    offset: u64,
    length: u32,
}

#[derive(Serialize, Deserialize)]
struct Row {
    spans: [Span; 2],
    checksum: u64,
}

pub(crate) struct ExcerptIndex {
    file: File,
    log: LogReader,
}

impl From<&ArchivedBlock> for Execution {
    fn from(archived: &ArchivedBlock) -> Self {
        let ArchivedBlock { entry: _, receipts: _, state_root, path, sharers, timeline } = archived;
        Self { state_root: *state_root, path: *path, sharers: sharers.clone(), timeline: *timeline }
    }
}

fn row_offset(block: Bookmark, row: usize) -> u64 {
    let number = block.earlier.wrapping_add(block.height.steps_from(Height(1)) + row as u64);
    // A damaged bookmark gives some wrong place, whose checksum then fails.
    number.wrapping_mul(ROW_BYTES as u64)
}

/// It vouches for the bookmark too, which has no checksum of its own.
fn row_checksum(block: Bookmark, row: usize, [first, second]: [&[u8]; 2]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&codec::encode(&(block.height, block.time, row, first.len())));
    u64::from_le_bytes(hasher.update(first).update(second).finalize().as_bytes().as_chunks().0[0])
}

impl Span {
    fn end(self) -> u64 {
        self.offset.saturating_add(self.length.into())
    }
}

impl ExcerptIndex {
    pub fn open(path: &Path, log: LogReader) -> io::Result<Self> {
        Ok(Self { file: index::open(path)?, log })
    }

    /// `frame` is the one that holds the block.
    pub fn write(
        &self,
        block: Bookmark,
        archived: &ArchivedBlock,
        frame: &Frame,
    ) -> io::Result<()> {
        let (encoded, offset) = (&frame.payload, frame.payload_offset());
        let mut bytes = Vec::with_capacity(ROW_BYTES * (1 + archived.receipts.len()));
        for (row, parts) in layout(archived, encoded.len()).into_iter().enumerate() {
            let checksum = row_checksum(block, row, parts.clone().map(|part| &encoded[part]));
            let span = |part: Range<usize>| Span {
                offset: offset + part.start as u64,
                length: part.len() as u32,
            };
            codec::encode_into(&Row { spans: parts.map(span), checksum }, &mut bytes);
        }
        self.file.write_all_at(&bytes, row_offset(block, 0))
    }

    pub fn outline(&self, block: Bookmark) -> anyhow::Result<Outline> {
        let [head, tail] = self.read(block, 0..1)?.remove(0);
        let (header, envelopes) = codec::decode(&head)?;
        Ok(Outline { header, envelopes, execution: codec::decode(&tail)? })
    }

    /// The block must have those positions.
    pub fn transactions(
        &self,
        block: Bookmark,
        positions: Range<usize>,
    ) -> anyhow::Result<Vec<ArchivedTransaction>> {
        let read = self.read(block, positions.start + 1..positions.end + 1)?;
        let transaction = |(position, [envelope, receipt]): (usize, [Blob; 2])| {
            let place = Place { height: block.height, position: position as u32 };
            Ok(ArchivedTransaction {
                place,
                time: block.time,
                envelope,
                receipt: codec::decode(&receipt)?,
            })
        };
        positions.zip(read).map(transaction).collect()
    }

    /// Has the disk fetch transactions from many blocks side by side, before they are read in turn.
    pub fn prefetch(&self, transactions: &[(Bookmark, usize)]) {
        for &(block, position) in transactions {
            index::prefetch(&self.file, row_offset(block, position + 1), ROW_BYTES);
        }
        let rows = transactions.iter().flat_map(|&(block, at)| self.rows(block, at + 1..at + 2));
        for Span { offset, length } in rows.flatten().flat_map(|row| row.spans) {
            self.log.prefetch(offset, length as usize);
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn rows(&self, block: Bookmark, wanted: Range<usize>) -> anyhow::Result<Vec<Row>> {
        let mut bytes = vec![0; ROW_BYTES * wanted.len()];
        self.file.fill(&mut bytes, row_offset(block, wanted.start)).context(DAMAGED)?;
        Ok(bytes.chunks(ROW_BYTES).map(codec::decode).collect::<Result<_, _>>()?)
    }

    /// Neighbouring rows have neighbouring spans, so it takes three reads however many there are.
    fn read(&self, block: Bookmark, wanted: Range<usize>) -> anyhow::Result<Vec<[Blob; 2]>> {
        let found = self.rows(block, wanted.clone())?;
        let Some((first, last)) = found.first().zip(found.last()) else { return Ok(Vec::new()) };
        let stretch = |side: usize| {
            let start = first.spans[side].offset;
            let length = last.spans[side].end().saturating_sub(start);
            ensure!(length <= codec::MAX_ENCODED_BYTES as u64, DAMAGED);
            Ok((start, Blob::from(self.log.excerpt(start, length as usize).context(DAMAGED)?)))
        };
        let stretches = [stretch(0)?, stretch(1)?];
        let checked = |(row, Row { spans, checksum }): (usize, &Row)| {
            let part = |side: usize| {
                let (start, bytes) = &stretches[side];
                let from = spans[side].offset.checked_sub(*start)? as usize;
                let to = (spans[side].end() - start) as usize;
                (to <= bytes.len()).then(|| bytes.slice(from..to))
            };
            let parts = [part(0)?, part(1)?];
            (row_checksum(block, row, [&parts[0], &parts[1]]) == *checksum).then_some(parts)
        };
        wanted.zip(&found).map(checked).collect::<Option<_>>().context(DAMAGED)
    }
}

/// Each row's two parts of the block's encoding, which is `length` bytes long. Envelopes are
/// counted from its start and receipts from its end, so what lies between does not matter.
fn layout(archived: &ArchivedBlock, length: usize) -> Vec<[Range<usize>; 2]> {
    let (block, receipts) = (archived.block(), &archived.receipts);
    let head = 0..codec::encode(&(block.header(), block.payload().len())).len();
    let tail = length - codec::encode(&Execution::from(archived)).len()..length;
    let receipt_bytes: Vec<_> = receipts.iter().map(|one| codec::encode(one).len()).collect();
    let (mut envelope_end, mut receipt_end) =
        (head.end, tail.start - receipt_bytes.iter().sum::<usize>());
    let transactions = block.payload().iter().zip(receipt_bytes).map(|(envelope, receipt)| {
        envelope_end += size_of::<u64>() + envelope.len();
        receipt_end += receipt;
        [envelope_end - envelope.len()..envelope_end, receipt_end - receipt..receipt_end]
    });
    [[head, tail]].into_iter().chain(transactions).collect()
}
