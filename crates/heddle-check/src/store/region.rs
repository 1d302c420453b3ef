//! Zeroed memory straight from the operating system, and hints to the cache.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};

use crate::Limit;

pub const HUGE_PAGE: usize = 2 << 20;

/// A type made of nothing but atomic integers.
///
/// # Safety
/// All zeros must be a valid value, and the alignment must not exceed a page's.
pub unsafe trait Atomics: Sync {}

// SAFETY: an atomic integer may hold zero.
unsafe impl Atomics for AtomicU64 {}
// SAFETY: as above.
unsafe impl Atomics for AtomicU32 {}

/// One cache line of a hash table.
#[repr(C, align(64))]
pub struct Line {
    pub tags: [AtomicU64; 2],
    pub slots: [AtomicU32; 12],
}

// SAFETY: every field is an array of atomic integers.
unsafe impl Atomics for Line {}

/// A slice that takes up memory only where it has been touched.
pub struct Region<T> {
    map: MmapRaw,
    /// Where the slice starts in the map: at a huge page, if it is long enough to have one.
    offset: usize,
    length: usize,
    items: PhantomData<T>,
}

impl<T: Atomics> Region<T> {
    /// The first `small_bytes` stay in small pages, which cost less to touch for the first time.
    pub fn new(length: usize, small_bytes: usize) -> Result<Self, Limit> {
        let bytes = length.checked_mul(size_of::<T>()).filter(|&bytes| bytes < usize::MAX / 2);
        let bytes = bytes.ok_or(Limit::Memory)?;
        let huge = bytes >= small_bytes + HUGE_PAGE;
        let mapped = if huge { bytes + HUGE_PAGE } else { bytes.max(1) };
        let map = MmapOptions::new().len(mapped).no_reserve_swap().map_anon().map_err(|_| Limit::Memory)?;
        let map = MmapRaw::from(map);
        let offset = if huge { (map.as_ptr().addr() + small_bytes).wrapping_neg() % HUGE_PAGE } else { 0 };
        #[cfg(target_os = "linux")]
        if huge {
            // Only advice: where it is refused, small pages serve.
            _ = map.advise_range(memmap2::Advice::HugePage, offset + small_bytes, bytes - small_bytes);
        }
        Ok(Self { map, offset, length, items: PhantomData })
    }
}

impl<T: Atomics> Deref for Region<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let start = self.map.as_mut_ptr().wrapping_add(self.offset).cast::<T>();
        debug_assert!(start.is_aligned());
        // SAFETY: the map holds `length` items from `offset`, which is a whole number of pages
        // as long as `small_bytes` is. They began as zeros, which `Atomics` allows, and they are
        // reached only through this shared slice.
        unsafe { std::slice::from_raw_parts(start, self.length) }
    }
}

/// Starts loading a cache line. Any address will do, since nothing is read.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    _ = address;
}
