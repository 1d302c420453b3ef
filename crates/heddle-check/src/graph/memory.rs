//! Large arrays of atomics, and prefetching.
#![allow(unsafe_code)]

pub(super) type Table<T> = Vec<T>;

pub(super) fn zeroed<T: Default>(len: usize) -> Result<Table<T>, super::Stopped> {
    let mut v: Vec<T> = Vec::new();
    v.try_reserve_exact(len).map_err(|_| super::Stopped::OutOfMemory)?;
    v.resize_with(len, T::default);
    Ok(v)
}

/// Asks for the element's cache line. An index out of range does no harm.
#[inline(always)]
pub(super) fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
