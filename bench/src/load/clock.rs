//! The time as a chain sees it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use sotto_types::Timestamp;

#[derive(Clone)]
pub enum Clock {
    /// This machine's, corrected by how far the chain's is ahead of it.
    Wall { ahead_us: i64 },
    /// A simulation's, which its driver sets.
    Virtual(Arc<AtomicU64>),
}

impl Clock {
    pub const LOCAL: Self = Self::Wall { ahead_us: 0 };

    pub fn now(&self) -> Timestamp {
        Timestamp(match self {
            Self::Wall { ahead_us } => Timestamp::now().0.saturating_add_signed(*ahead_us),
            Self::Virtual(time) => time.load(Ordering::Relaxed),
        })
    }
}
