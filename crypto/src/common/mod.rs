//! What the schemes have in common, so that a backend holds only its own algebra.
//!
//! A scheme describes its ciphertext as a [`Relation`] and its shares as a [`ShareForm`]. From
//! those come encryption, proofs and their checks, masks, interpolation, blame and replay.

mod blame;
mod ciphertext;
mod combine;
mod culprits;
mod dealer;
mod encrypt;
pub(crate) mod keys;
mod opening;
mod relation;
mod share;
mod verify;

pub(crate) use blame::is_weighted_sum;
pub(crate) use ciphertext::{Header, Slot, Verified};
pub(crate) use combine::{Committee, Quorum};
pub(crate) use dealer::{Dealer, share_out};
pub(crate) use encrypt::{Encapsulation, SECRET_WIDTH, Sender};
pub(crate) use opening::{opened, replay};
pub(crate) use relation::{Equations, Relation, Term};
pub(crate) use share::{Audit, Bases, Holding, ShareForm, mask};
pub(crate) use verify::Verifier;
