//! Moving values into, out of and between lanes.
//!
//! A slice of packs stands for a flat list: element i is lane i mod `LANES` of pack i / `LANES`.

use std::iter;

use super::{Fp, Kernel, LaneMask, MAX_LANES};

/// A value made of packs of Fp, which is one independent value in each lane.
pub(crate) trait Packed: Copy + Send + Sync + 'static {
    type Kernel: Kernel;
    const PARTS: usize;

    /// What unused lanes hold: zero, or the identity.
    fn blank() -> Self;
    fn part(&self, index: usize) -> &Self::Kernel;
    fn part_mut(&mut self, index: usize) -> &mut Self::Kernel;
}

/// Puts up to `LANES` values in one pack. `S` is `T` on the portable kernel.
pub(crate) fn pack<T: Packed, S: Packed<Kernel = Fp>>(values: &[S]) -> T {
    const { assert!(T::PARTS == S::PARTS) };
    let (mut packed, blank) = (T::blank(), S::blank());
    let lanes = &mut [Fp::blank(); MAX_LANES][..T::Kernel::LANES];
    for part in 0..T::PARTS {
        for (index, lane) in lanes.iter_mut().enumerate() {
            *lane = *values.get(index).unwrap_or(&blank).part(part);
        }
        *packed.part_mut(part) = T::Kernel::from_lanes(lanes);
    }
    packed
}

pub(crate) fn pack_all<T: Packed, S: Packed<Kernel = Fp>>(values: &[S]) -> Vec<T> {
    values.chunks(T::Kernel::LANES).map(pack).collect()
}

/// Every lane of every pack, unused ones too.
pub(crate) fn unpack_all<T: Packed, S: Packed<Kernel = Fp>>(packs: &[T]) -> Vec<S> {
    const { assert!(T::PARTS == S::PARTS) };
    let mut values = vec![S::blank(); packs.len() * T::Kernel::LANES];
    let lanes = &mut [Fp::blank(); MAX_LANES][..T::Kernel::LANES];
    for (packed, values) in packs.iter().zip(values.chunks_mut(T::Kernel::LANES)) {
        for part in 0..T::PARTS {
            packed.part(part).to_lanes(lanes);
            for (value, lane) in values.iter_mut().zip(&*lanes) {
                *value.part_mut(part) = *lane;
            }
        }
    }
    values
}

/// Puts `value` in every lane.
pub(crate) fn splat<T: Packed, S: Packed<Kernel = Fp>>(value: &S) -> T {
    const { assert!(T::PARTS == S::PARTS) };
    let mut packed = T::blank();
    for part in 0..T::PARTS {
        *packed.part_mut(part) = T::Kernel::splat(value.part(part));
    }
    packed
}

/// Fills each lane with the element of `packs` that `element` names for it.
pub(crate) fn gather<T: Packed>(packs: &[T], element: impl Fn(usize) -> Option<usize>) -> T {
    let lanes = T::Kernel::LANES;
    if lanes == 1 {
        return element(0).map_or_else(T::blank, |index| packs[index]);
    }
    let mut gathered = T::blank();
    for lane in 0..lanes {
        let Some(index) = element(lane) else { continue };
        let source = &packs[index / lanes];
        for part in 0..T::PARTS {
            gathered.part_mut(part).copy_lane(lane, source.part(part), index % lanes);
        }
    }
    gathered
}

/// Copies the lanes in `mask`, in constant time.
#[inline]
pub(crate) fn assign_if<T: Packed>(target: &mut T, mask: LaneMask, source: &T) {
    for part in 0..T::PARTS {
        target.part_mut(part).assign_each_if(iter::once((mask, source.part(part))));
    }
}
