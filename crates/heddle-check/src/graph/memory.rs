//! The large arrays of an analysis.

use super::Stopped;
use crate::store::region::{self, Atomics, Region};

pub(super) fn zeroed<T: Atomics>(length: usize) -> Result<Region<T>, Stopped> {
    Region::new(length, 0).map_err(|_| Stopped::OutOfMemory)
}

/// Asks for the item's cache line. An index out of range does no harm.
#[inline(always)]
pub(super) fn prefetch<T>(items: &[T], index: usize) {
    region::prefetch(items.as_ptr().wrapping_add(index));
}
