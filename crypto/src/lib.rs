//! Batched threshold encryption on BLS12-381.

mod backend;
mod batch;
mod plaintext;
mod spec;

pub use backend::*;
pub use batch::*;
pub use spec::{BackendSpec, backends};
