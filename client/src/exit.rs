//! Exit codes, so that a script can tell one kind of failure from another.

use std::fmt::Display;

use crate::ClientError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Other = 1,
    /// The code that clap uses for its own errors.
    Usage = 2,
    Unreachable = 3,
    /// The transaction may still execute.
    TimedOut = 4,
    /// The transaction is in the chain and has used its nonce, but its action had no effect.
    Failed = 5,
    /// The transaction is not in the chain, and never can be.
    Dropped = 6,
    Interrupted = 130,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Coded {
    exit: Exit,
    message: String,
}

impl Exit {
    /// An error that ends the program with this code.
    pub fn because(self, message: impl Display) -> anyhow::Error {
        Coded { exit: self, message: format!("{message:#}") }.into()
    }

    pub fn of(error: &anyhow::Error) -> Self {
        match (error.downcast_ref::<Coded>(), error.downcast_ref::<ClientError>()) {
            (Some(coded), _) => coded.exit,
            (_, Some(ClientError::Unreachable { .. })) => Self::Unreachable,
            (_, Some(ClientError::TimedOut { .. })) => Self::TimedOut,
            _ => Self::Other,
        }
    }
}
