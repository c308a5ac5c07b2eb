//! What keeps vector code in straight lines.
//!
//! An intrinsic compiles to one instruction only when it is inlined into a function that enables
//! its feature. Anywhere else it becomes a call, which is right but ten times slower. So every
//! function and closure between [`vectorized`] and an intrinsic must be `#[inline(always)]`.

/// Runs code that uses vector instructions.
pub(crate) trait Enter {
    /// Runs `body` in a function of its own that may use the instructions.
    fn enter<R>(body: impl FnOnce() -> R) -> R;
}

/// `$body` as the whole of a function that uses the vector instructions of `L`.
macro_rules! vectorized {
    ($body:expr) => {
        L::enter(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(super) use vectorized;

/// A loop over `0..8` that is unrolled at every optimisation level, so that limbs stay in
/// registers.
macro_rules! for_each_limb {
    ($index:ident => $body:expr) => {
        for_each_limb!($index in 0 1 2 3 4 5 6 7 => $body)
    };
    (wide $index:ident => $body:expr) => {
        for_each_limb!($index in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 => $body)
    };
    ($index:ident in $($value:literal)* => $body:expr) => {{
        $({
            let $index: usize = $value;
            $body;
        })*
    }};
}
pub(super) use for_each_limb;

#[cfg(target_arch = "x86_64")]
macro_rules! instruction {
    ($call:expr) => {
        // SAFETY: a type of lanes is reached only through `with_kernel!`, on a `KernelChoice` that
        // was made once the processor was found to have its instructions. None touches memory.
        unsafe { $call }
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use instruction;
