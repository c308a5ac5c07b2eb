//! Choosing a kernel at run time.

use std::{env, fmt};

/// The arithmetic that the backends run on. Every kernel gives the same results.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelChoice {
    /// blst, on any processor.
    Portable,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum KernelError {
    #[error("SOTTO_KERNEL is {0:?}; set it to portable or avx512-ifma, or leave it unset")]
    Unknown(String),
}

impl KernelChoice {
    /// The kernel that `SOTTO_KERNEL` names, or else the fastest that this processor has.
    pub fn selected() -> Result<Self, KernelError> {
        let name = env::var_os("SOTTO_KERNEL").unwrap_or_default();
        match name.to_string_lossy().trim().to_ascii_lowercase().as_str() {
            "" | "portable" => Ok(Self::Portable),
            other => Err(KernelError::Unknown(other.into())),
        }
    }
}

impl fmt::Display for KernelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("portable")
    }
}

/// Evaluates `$body` with `$kernel` as the type of the chosen kernel.
macro_rules! with_kernel {
    ($choice:expr, $kernel:ident => $body:expr) => {
        match $choice {
            $crate::KernelChoice::Portable => {
                type $kernel = $crate::kernel::Fp;
                $body
            }
        }
    };
}
pub(crate) use with_kernel;
