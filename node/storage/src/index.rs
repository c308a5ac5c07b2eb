//! Finding a block by height and a transaction by id, in files that take no memory and no time to
//! open however long the chain is. sled's memory and start-up time grow with its keys.
//!
//! Writing an entry again changes nothing, so after a crash both are brought up to date by going
//! over the blocks since they were last synced.

use std::{
    fs::{File, OpenOptions},
    io,
    num::NonZeroU64,
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
};

use rustix::fs::{Advice, fadvise};
use serde::{Deserialize, Serialize};
use sotto_types::{Height, Timestamp, TxId};

use crate::frame::Source;

pub(crate) fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

/// Starts reading into the kernel's cache, and does not wait.
pub(crate) fn prefetch(file: &File, offset: u64, length: usize) {
    if let Some(length) = NonZeroU64::new(length as u64) {
        // It is only a hint: the read that follows reports any fault.
        let _ = fadvise(file, offset, Some(length), Advice::WillNeed);
    }
}

/// Where a transaction is in the chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub height: Height,
    pub position: u32,
}

/// What it takes to find a block and to list its transactions.
#[derive(Clone, Copy)]
pub(crate) struct Bookmark {
    pub height: Height,
    pub time: Timestamp,
    /// Of its frame in the archive.
    pub offset: u64,
    /// How many transactions the blocks before it hold.
    pub earlier: u64,
}

/// The bookmark of each block, as an array that begins with height 1.
pub(crate) struct HeightIndex(File);

impl HeightIndex {
    pub fn open(path: &Path) -> io::Result<Self> {
        open(path).map(Self)
    }

    pub fn insert(&self, Bookmark { height, time, offset, earlier }: Bookmark) -> io::Result<()> {
        let words = [time.0, offset, earlier].map(u64::to_le_bytes);
        self.0.write_all_at(words.as_flattened(), Self::place(height))
    }

    pub fn get(&self, height: Height) -> io::Result<Bookmark> {
        let mut words = [[0; 8]; 3];
        self.0.read_exact_at(words.as_flattened_mut(), Self::place(height))?;
        let [time, offset, earlier] = words.map(u64::from_le_bytes);
        Ok(Bookmark { height, time: Timestamp(time), offset, earlier })
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn place(height: Height) -> u64 {
        24 * height.steps_from(Height(1))
    }
}

/// Zero when empty. From the top: 56 bits of the id's fingerprint, 40 of height, 16 of position and
/// 16 of checksum.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot(u128);

/// One disk sector, which a power loss cannot tear.
const BUCKET_BYTES: u64 = 512;
/// Three quarters of a bucket's slots: then about one bucket in 20 spills into the next.
const ENTRIES_PER_BUCKET: u64 = 24;
const FIRST_TABLE_BUCKETS: u64 = 1024;

/// The place of each transaction: hash tables end to end, each twice as large as the one
/// before. Entries go into the last, and never move.
pub(crate) struct TransactionIndex {
    file: File,
    /// Unknown to senders, who could otherwise choose ids that crowd one bucket.
    salt: [u8; 32],
}

impl TransactionIndex {
    pub fn open(path: &Path, salt: [u8; 32]) -> io::Result<Self> {
        Ok(Self { file: open(path)?, salt })
    }

    /// Adds the transaction that has `earlier` others before it in the chain.
    pub fn insert(&self, earlier: u64, id: TxId, place: Place) -> io::Result<()> {
        let table = table_of(earlier);
        let is_first = earlier == table.start * ENTRIES_PER_BUCKET;
        if is_first && !self.can_hold(earlier + 1)? {
            self.file.set_len(table.end * BUCKET_BYTES)?;
        }
        let (start, fingerprint) = self.hash(id);
        let (offset, _) = self.probe(table, start, fingerprint)?;
        self.file.write_all_at(&Slot::new(fingerprint, place).0.to_le_bytes(), offset)
    }

    /// Where `id` is if it is among the chain's first `count` transactions. One time in about
    /// 2^50 for each table, an id that is absent gets a place too: look there.
    pub fn get(&self, count: u64, id: TxId) -> io::Result<Option<Place>> {
        let (start, fingerprint) = self.hash(id);
        let mut unsearched = count;
        while unsearched > 0 {
            let table = table_of(unsearched - 1);
            unsearched = table.start * ENTRIES_PER_BUCKET;
            let (_, slot) = self.probe(table, start, fingerprint)?;
            if slot != Slot::EMPTY {
                return Ok(Some(slot.place()));
            }
        }
        Ok(None)
    }

    /// Whether the file is as long as `count` entries make it.
    pub fn can_hold(&self, count: u64) -> io::Result<bool> {
        Ok(count == 0 || self.file.size()? >= table_of(count - 1).end * BUCKET_BYTES)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// The slot that holds `fingerprint`, or else the empty one where it belongs, and its offset.
    fn probe(&self, table: Range<u64>, start: u64, fingerprint: u64) -> io::Result<(u64, Slot)> {
        let damaged = || io::Error::other("the transaction index is damaged");
        let buckets = table.end - table.start;
        let mut bucket = [0; BUCKET_BYTES as usize];
        for step in 0..buckets {
            let offset = (table.start + start.wrapping_add(step) % buckets) * BUCKET_BYTES;
            self.file.read_exact_at(&mut bucket, offset)?;
            for (place, bytes) in (offset..).step_by(size_of::<Slot>()).zip(bucket.as_chunks().0) {
                let slot = Slot(u128::from_le_bytes(*bytes));
                if slot != Slot::new(slot.fingerprint(), slot.place()) {
                    return Err(damaged());
                }
                if slot == Slot::EMPTY || slot.fingerprint() == fingerprint {
                    return Ok((place, slot));
                }
            }
        }
        Err(damaged())
    }

    fn hash(&self, id: TxId) -> (u64, u64) {
        let hash = blake3::keyed_hash(&self.salt, &id.0);
        let words: &[[u8; 8]] = hash.as_bytes().as_chunks().0;
        (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]) >> 8 | 1)
    }
}

impl Slot {
    const EMPTY: Self = Self(0);

    fn new(fingerprint: u64, Place { height, position }: Place) -> Self {
        let fields =
            u128::from(fingerprint) << 72 | u128::from(height.0) << 32 | u128::from(position) << 16;
        // A prime modulus, so that changing any one byte changes the sum.
        Self(fields | (fields % 65_521))
    }

    fn fingerprint(self) -> u64 {
        (self.0 >> 72) as u64
    }

    fn place(self) -> Place {
        let height = Height((self.0 >> 32) as u64 % (1 << 40));
        Place { height, position: self.0 as u32 >> 16 }
    }
}

/// The buckets of the table that takes the entry with `earlier` others before it.
fn table_of(earlier: u64) -> Range<u64> {
    let doublings = (earlier / (FIRST_TABLE_BUCKETS * ENTRIES_PER_BUCKET) + 1).ilog2();
    let buckets = FIRST_TABLE_BUCKETS << doublings;
    buckets - FIRST_TABLE_BUCKETS..2 * buckets - FIRST_TABLE_BUCKETS
}

#[cfg(test)]
mod tests {
    use sotto_types::Digest;

    use super::*;

    #[test]
    fn every_transaction_is_found_across_tables_even_if_inserted_twice() {
        let folder = tempfile::tempdir().unwrap();
        let index = TransactionIndex::open(&folder.path().join("index"), [7; 32]).unwrap();
        let id = |number: u64| TxId(Digest::of("test", &number).0);
        let place =
            |number| Place { height: Height(number / 4096), position: number as u32 % 4096 };
        let count = 80_000;
        assert_eq!(table_of(count).start, 3 * FIRST_TABLE_BUCKETS);
        for number in (0..count).chain(20_000..30_000) {
            index.insert(number, id(number), place(number)).unwrap();
        }
        for number in 0..count {
            assert_eq!(index.get(count, id(number)).unwrap(), Some(place(number)));
        }
        for number in count..count + 1000 {
            assert_eq!(index.get(count, id(number)).unwrap(), None);
        }
    }
}
