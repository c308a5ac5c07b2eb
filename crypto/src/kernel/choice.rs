//! Choosing a kernel at run time.

use std::{env, fmt};

/// A kernel that this processor can run. Every kernel gives the same results.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KernelChoice(Kind);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Fma,
    #[cfg(target_arch = "x86_64")]
    Ifma,
    #[cfg(test)]
    Model,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "SOTTO_KERNEL is {asked:?}, but this processor runs only {available}; set it to one of those, or unset it"
)]
pub struct KernelError {
    asked: String,
    available: String,
}

impl KernelChoice {
    /// The kernel that `SOTTO_KERNEL` names, or else the fastest that this processor has.
    pub fn selected() -> Result<Self, KernelError> {
        #[cfg(test)]
        if let Some(forced) = crate::testing::FORCED_KERNEL.get() {
            return Ok(forced);
        }
        Self::named(&env::var_os("SOTTO_KERNEL").unwrap_or_default().to_string_lossy())
    }

    fn named(name: &str) -> Result<Self, KernelError> {
        let name = name.trim();
        let matches = |kernel: &Self| name.is_empty() || kernel.name().eq_ignore_ascii_case(name);
        Self::available().find(matches).ok_or_else(|| KernelError {
            asked: name.into(),
            available: Self::available().map(Self::name).collect::<Vec<_>>().join(" or "),
        })
    }

    /// Fastest first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            super::Avx512::is_supported().then_some(Kind::Ifma),
            #[cfg(target_arch = "x86_64")]
            super::Avx2::is_supported().then_some(Kind::Fma),
            Some(Kind::Portable),
            #[cfg(test)]
            Some(Kind::Model),
        ];
        kinds.into_iter().flatten().map(Self)
    }

    /// `portable`, `avx2-fma` or `avx512-ifma`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Kind::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Kind::Fma => "avx2-fma",
            #[cfg(target_arch = "x86_64")]
            Kind::Ifma => "avx512-ifma",
            #[cfg(test)]
            Kind::Model => "model",
        }
    }

    pub(crate) fn kind(self) -> Kind {
        self.0
    }
}

impl fmt::Display for KernelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Evaluates `$body` with `$kernel` as the type of the chosen kernel.
macro_rules! with_kernel {
    ($choice:expr, $kernel:ident => $body:expr) => {
        match $choice.kind() {
            $crate::kernel::Kind::Portable => {
                type $kernel = $crate::kernel::Fp;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::kernel::Kind::Fma => {
                type $kernel = $crate::kernel::Fma<$crate::kernel::Avx2>;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::kernel::Kind::Ifma => {
                type $kernel = $crate::kernel::Ifma<$crate::kernel::Avx512>;
                $body
            }
            #[cfg(test)]
            $crate::kernel::Kind::Model => {
                type $kernel = $crate::kernel::Ifma<$crate::kernel::Model>;
                $body
            }
        }
    };
}
pub(crate) use with_kernel;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_forces_its_kernel_and_no_name_gives_the_fastest() {
        assert_eq!(KernelChoice::named(" Portable\r").unwrap().kind(), Kind::Portable);
        assert_eq!(KernelChoice::named("").ok(), KernelChoice::available().next());
    }

    #[test]
    fn an_unknown_name_is_refused_with_the_choices() {
        let message = KernelChoice::named("neon").unwrap_err().to_string();
        assert!(message.contains("SOTTO_KERNEL is \"neon\"") && message.contains("portable"));
    }
}
