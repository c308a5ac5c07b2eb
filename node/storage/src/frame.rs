//! The bytes of a log, and telling a torn end from damage.
//!
//! ```text
//! header  magic (16) | format version (4) | chain id (32) | salt (32) | checksum (16)
//! frame   length (4) | checksum of the length (8) | checksum of the payload (16) | payload
//! ```
//!
//! Each frame is synced before the next is written, so a crash can spoil only the last. A bad
//! frame with anything written after it is therefore damage. Checksums are keyed with the salt
//! and cover the frame's offset, so that no memo inside a payload can pass for a frame.

use std::{fs::File, io, os::unix::fs::FileExt};

use sotto_types::{ChainId, codec};

pub const LOG_FORMAT: u32 = 1;
/// The offset of a log's first frame.
pub const HEADER_BYTES: u64 = 100;
const PREFIX_BYTES: usize = 28;
const MAX_PAYLOAD_BYTES: usize = codec::MAX_ENCODED_BYTES;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogKind {
    Journal,
    Archive,
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is damaged at byte {0}")]
    Damaged(u64),
    #[error("it has format version {0}; this program reads version {LOG_FORMAT}")]
    Format(u32),
    #[error("it belongs to chain {found}, but genesis.json describes chain {expected}")]
    OtherChain { found: ChainId, expected: ChainId },
}

/// Where a log's bytes are: in a file, or in memory.
pub trait Source {
    fn size(&self) -> io::Result<u64>;
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;

    /// Up to `length` bytes from `offset`: fewer only where the source ends.
    fn bytes(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.size()?.saturating_sub(offset).min(length as u64) as usize];
        if !bytes.is_empty() {
            self.fill(&mut bytes, offset)?;
        }
        Ok(bytes)
    }
}

impl Source for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }
}

impl Source for Vec<u8> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        io::Read::read_exact(&mut self.get(offset as usize..).unwrap_or_default(), buffer)
    }
}

/// Makes and checks the frames of one log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Framing {
    /// Random, and different for each file.
    pub salt: [u8; 32],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    pub offset: u64,
    pub payload: Vec<u8>,
}

impl LogKind {
    fn magic(self) -> &'static [u8; 16] {
        match self {
            Self::Journal => b"sotto journal\0\0\0",
            Self::Archive => b"sotto archive\0\0\0",
        }
    }
}

impl Frame {
    /// Where the payload starts.
    pub fn payload_offset(&self) -> u64 {
        self.offset + PREFIX_BYTES as u64
    }

    /// The offset of the next frame.
    pub fn end(&self) -> u64 {
        self.payload_offset() + self.payload.len() as u64
    }
}

impl Framing {
    pub fn header(&self, kind: LogKind, chain: ChainId) -> Vec<u8> {
        let fields = codec::encode(&(kind.magic(), LOG_FORMAT, chain, self.salt));
        [&fields[..], &self.checksum::<16>(0, &fields)].concat()
    }

    pub fn read_header(log: &impl Source, kind: LogKind, chain: ChainId) -> Result<Self, LogError> {
        let header = log.bytes(0, HEADER_BYTES as usize)?;
        let fields = header.strip_prefix(kind.magic()).ok_or(LogError::Damaged(0))?;
        let (format, fields) = codec::decode_prefix(fields).or(Err(LogError::Damaged(0)))?;
        if format != LOG_FORMAT {
            return Err(LogError::Format(format));
        }
        let ((found, salt), _) = codec::decode_prefix(fields).or(Err(LogError::Damaged(0)))?;
        let framing = Self { salt };
        if framing.header(kind, found) != header {
            Err(LogError::Damaged(0))
        } else if found != chain {
            Err(LogError::OtherChain { found, expected: chain })
        } else {
            Ok(framing)
        }
    }

    /// The frame that holds `payload`, to be written at `offset`.
    pub fn frame(&self, offset: u64, payload: &[u8]) -> io::Result<Vec<u8>> {
        if payload.len() > MAX_PAYLOAD_BYTES {
            return Err(io::Error::other(format!("a record is over {MAX_PAYLOAD_BYTES} bytes")));
        }
        let length = (payload.len() as u32).to_le_bytes();
        let length_sum = self.checksum::<8>(offset, &length);
        Ok([&length[..], &length_sum, &self.checksum::<16>(offset, payload), payload].concat())
    }

    /// The frame at `offset`, or `None` at the end of the log, be it clean or torn.
    pub fn read(&self, log: &impl Source, offset: u64) -> Result<Option<Frame>, LogError> {
        let prefix = log.bytes(offset, PREFIX_BYTES)?;
        if prefix.len() < PREFIX_BYTES {
            return Ok(None);
        }
        let is_followed = match self.length(offset, &prefix) {
            Some(length) => {
                let start = offset + PREFIX_BYTES as u64;
                let payload = log.bytes(start, length)?;
                if payload.len() == length
                    && prefix.ends_with(&self.checksum::<16>(offset, &payload))
                {
                    return Ok(Some(Frame { offset, payload }));
                }
                log.size()? > start + length as u64
            }
            None => self.any_frame_after(log, offset)?,
        };
        if is_followed { Err(LogError::Damaged(offset)) } else { Ok(None) }
    }

    /// With its length lost, a frame's end is unknown: look everywhere for the start of another.
    fn any_frame_after(&self, log: &impl Source, offset: u64) -> io::Result<bool> {
        let longest = PREFIX_BYTES + MAX_PAYLOAD_BYTES;
        if log.size()? - offset > longest as u64 {
            return Ok(true);
        }
        let rest = log.bytes(offset, longest)?;
        let mut prefixes = (offset..).zip(rest.windows(PREFIX_BYTES));
        Ok(prefixes.any(|(offset, prefix)| self.length(offset, prefix).is_some()))
    }

    fn length(&self, offset: u64, prefix: &[u8]) -> Option<usize> {
        let (bytes, sums) = prefix.split_first_chunk()?;
        let length = u32::from_le_bytes(*bytes) as usize;
        (length <= MAX_PAYLOAD_BYTES && sums.starts_with(&self.checksum::<8>(offset, bytes)))
            .then_some(length)
    }

    fn checksum<const N: usize>(&self, offset: u64, bytes: &[u8]) -> [u8; N] {
        let mut hasher = blake3::Hasher::new_keyed(&self.salt);
        let hash = hasher.update(&offset.to_le_bytes()).update(bytes).finalize();
        std::array::from_fn(|index| hash.as_bytes()[index])
    }
}
