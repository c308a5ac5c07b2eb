//! Blocks and their headers.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sotto_types::{Blob, BlockId, ChainId, Digest, Height, Round, Timestamp, ValidatorId};

use crate::{Committee, Penalty};

/// Names a block. Ordered by round first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockRef {
    pub round: Round,
    pub id: BlockId,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub round: Round,
    pub height: Height,
    pub parent: BlockRef,
    pub author: ValidatorId,
    pub time: Timestamp,
    /// The time of the nearest ancestor whose payload is not empty.
    pub last_payload_time: Timestamp,
    /// Who has missed a turn, and has had no block on this chain since. The latest is first.
    pub penalties: Vec<Penalty>,
    pub payload_hash: Digest,
}

/// A header with the payload that it names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    id: BlockId,
    header: Header,
    payload: Vec<Blob>,
}

impl Header {
    pub fn reference(&self) -> BlockRef {
        BlockRef { round: self.round, id: BlockId(Digest::of("sotto block", self).0) }
    }

    /// Whether the block is in the round right after its parent's.
    pub fn is_consecutive(&self) -> bool {
        self.parent.round.next() == self.round
    }

    pub(crate) fn size_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.penalties[..])
    }
}

impl Block {
    /// The empty block at height 0, which is committed from the start.
    pub fn genesis(chain: ChainId, time: Timestamp) -> Self {
        let header = Header {
            round: Round(0),
            height: Height(0),
            parent: BlockRef { round: Round(0), id: BlockId(chain.0) },
            author: ValidatorId(0),
            time,
            last_payload_time: Timestamp(0),
            penalties: Vec::new(),
            payload_hash: hash_payload(&[]),
        };
        Self { id: header.reference().id, header, payload: Vec::new() }
    }

    /// The block that the leader of `round` makes on top of this one.
    pub fn child(
        &self,
        committee: &Committee,
        round: Round,
        time: Timestamp,
        payload: Vec<Blob>,
    ) -> Self {
        let header = self.child_header(committee, round, time, hash_payload(&payload));
        Self { id: header.reference().id, header, payload }
    }

    /// Given a round, a time and a payload, there is only one valid header.
    pub(crate) fn child_header(
        &self,
        committee: &Committee,
        round: Round,
        time: Timestamp,
        payload_hash: Digest,
    ) -> Header {
        Header {
            round,
            height: self.header.height.next(),
            parent: self.reference(),
            author: committee.leader(&self.header, round),
            time,
            last_payload_time: self.latest_payload_time(),
            penalties: committee.penalties(&self.header, round),
            payload_hash,
        }
    }

    /// The time of the latest block with a payload, up to and including this one.
    pub fn latest_payload_time(&self) -> Timestamp {
        if self.payload.is_empty() { self.header.last_payload_time } else { self.header.time }
    }

    pub fn id(&self) -> BlockId {
        self.id
    }

    pub fn reference(&self) -> BlockRef {
        BlockRef { round: self.header.round, id: self.id }
    }

    pub fn round(&self) -> Round {
        self.header.round
    }

    pub fn height(&self) -> Height {
        self.header.height
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn payload(&self) -> &[Blob] {
        &self.payload
    }

    /// About the length of the block's encoding, for budgets.
    pub fn size_bytes(&self) -> usize {
        self.header.size_bytes() + self.payload.iter().map(|item| 8 + item.len()).sum::<usize>()
    }
}

fn hash_payload(payload: &[Blob]) -> Digest {
    Digest::of("sotto payload", payload)
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.header, &self.payload).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (header, payload) = <(Header, Vec<Blob>)>::deserialize(deserializer)?;
        if header.payload_hash != hash_payload(&payload) {
            return Err(de::Error::custom("the block's payload is not the one in its header"));
        }
        Ok(Self { id: header.reference().id, header, payload })
    }
}
