//! A concurrent hash table of ids, whose keys are kept elsewhere.
//!
//! A bucket is one cache line: twelve one-byte tags from the hash, and twelve ids. Its slots fill
//! in order and are never emptied, and a full bucket overflows into the next. A thread claims a
//! slot by writing its tag with a compare-and-swap, and only then writes the id.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wide::{bytemuck, u8x16};

use super::keys::scale;
use super::region::{Line, Region, prefetch};
use crate::Limit;

pub const SLOTS: usize = 12;
pub const BUCKET_BYTES: usize = size_of::<Line>();

pub struct Table(Region<Line>);

/// A table, borrowed in a form that stays in registers.
#[derive(Clone, Copy)]
pub struct Buckets<'a>(&'a [Line]);

/// The tags of a bucket at one moment.
#[derive(Clone, Copy)]
struct Tags([u64; 2]);

/// Zero marks an empty slot.
#[inline(always)]
fn tag(hash: u64) -> u8 {
    (hash as u8).max(1)
}

impl Tags {
    #[inline(always)]
    fn of(line: &Line) -> Self {
        // The words may be of different moments, but a stale one fails the swap that claims a slot.
        let first = line.tags[0].load(Acquire);
        Self([first, line.tags[1].load(Acquire)])
    }

    /// A bit for each slot with this tag. The four bytes past the last slot are always zero.
    #[inline(always)]
    fn matching(self, tag: u8) -> u32 {
        bytemuck::cast::<_, u8x16>(self.0.map(u64::to_le)).simd_eq(u8x16::splat(tag)).to_bitmask()
    }

    #[inline(always)]
    fn filled(self) -> usize {
        self.matching(0).trailing_zeros() as usize
    }
}

impl Table {
    pub fn new(buckets: usize) -> Result<Self, Limit> {
        Region::new(buckets, 0).map(Self)
    }

    #[inline]
    pub fn buckets(&self) -> Buckets<'_> {
        Buckets(&self.0)
    }
}

impl Buckets<'_> {
    pub fn count(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn home(self, hash: u64) -> usize {
        scale(hash, self.0.len())
    }

    #[inline(always)]
    fn after(self, bucket: usize) -> usize {
        if bucket + 1 == self.0.len() { 0 } else { bucket + 1 }
    }

    #[inline(always)]
    pub fn prefetch(self, hash: u64) {
        prefetch(self.0.as_ptr().wrapping_add(self.home(hash)));
    }

    /// Without a branch: whether the key seems to be present, and if so its likely id, which may
    /// be any number at all. Also starts loading the next bucket if this one is full.
    #[inline(always)]
    pub fn guess(self, hash: u64) -> (bool, u32) {
        let line = &self.0[self.home(hash)];
        let tags = Tags::of(line);
        let matching = tags.matching(tag(hash));
        prefetch(std::ptr::from_ref(line).wrapping_add(usize::from(tags.0[1] >> 24 != 0)));
        let slot = (matching | 1 << (SLOTS - 1)).trailing_zeros() as usize;
        (matching != 0, line.slots[slot].load(Acquire).wrapping_sub(1))
    }

    /// The first id in the given slots for which `is_key` holds.
    #[inline(always)]
    fn among(line: &Line, mut slots: u32, is_key: &impl Fn(u32) -> bool) -> Option<u32> {
        while slots != 0 {
            // A slot holds its id plus one, or zero in the moment after it was claimed.
            match line.slots[slots.trailing_zeros() as usize].load(Acquire).checked_sub(1) {
                Some(id) if is_key(id) => return Some(id),
                Some(_) => slots &= slots - 1,
                None => std::thread::yield_now(),
            }
        }
        None
    }

    pub fn find(self, hash: u64, is_key: impl Fn(u32) -> bool) -> Option<u32> {
        let mut bucket = self.home(hash);
        loop {
            let tags = Tags::of(&self.0[bucket]);
            let found = Self::among(&self.0[bucket], tags.matching(tag(hash)), &is_key);
            if found.is_some() || tags.filled() < SLOTS {
                return found;
            }
            bucket = self.after(bucket);
        }
    }

    /// Returns the key's id if it has one, and otherwise gives it `id`, under which the key must
    /// be readable already. The table must have room. Unless `SHARED`, no other thread may write.
    #[inline(always)]
    pub fn find_or_insert<const SHARED: bool>(
        self,
        hash: u64,
        id: u32,
        is_key: impl Fn(u32) -> bool,
    ) -> Option<u32> {
        let mut bucket = self.home(hash);
        loop {
            let line = &self.0[bucket];
            let tags = Tags::of(line);
            if let found @ Some(_) = Self::among(line, tags.matching(tag(hash)), &is_key) {
                return found;
            }
            let slot = tags.filled();
            if slot >= SLOTS {
                bucket = self.after(bucket);
            } else if Self::claim::<SHARED>(line, tags, slot, hash, id) {
                return None;
            }
        }
    }

    /// Inserts a key that is known to be absent.
    #[inline(always)]
    pub fn insert<const SHARED: bool>(self, hash: u64, id: u32) {
        let mut bucket = self.home(hash);
        loop {
            let line = &self.0[bucket];
            let tags = Tags::of(line);
            let slot = tags.filled();
            if slot >= SLOTS {
                bucket = self.after(bucket);
            } else if Self::claim::<SHARED>(line, tags, slot, hash, id) {
                return;
            }
        }
    }

    /// Fails if another thread has taken the slot since `tags` were read.
    #[inline(always)]
    fn claim<const SHARED: bool>(line: &Line, tags: Tags, slot: usize, hash: u64, id: u32) -> bool {
        let (word, old) = (&line.tags[slot / 8], if slot < 8 { tags.0[0] } else { tags.0[1] });
        let new = old | u64::from(tag(hash)) << (slot % 8 * 8);
        if !SHARED {
            word.store(new, Relaxed);
        } else if word.compare_exchange(old, new, Release, Relaxed).is_err() {
            return false;
        }
        line.slots[slot].store(id + 1, Release);
        true
    }
}
