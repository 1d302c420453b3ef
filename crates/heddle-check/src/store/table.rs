//! A concurrent hash table of ids, whose keys are kept elsewhere.
//!
//! A bucket is one cache line: twelve one-byte tags from the hash, and twelve ids. Its slots fill
//! in order and are never emptied, and a full bucket overflows into the next. A thread claims a
//! slot by writing its tag with a compare-and-swap, and only then writes the id.

use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wide::{bytemuck, u8x16};

use super::region::{HUGE_PAGE, Line, Region, prefetch};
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

/// A search for one key: from the top, 32 bits of bucket, 8 unused, 8 of tag, and 16 for the
/// key's place in its batch.
#[derive(Clone, Copy, Default)]
pub struct Probe(u64);

/// What a bucket seems to hold.
pub struct Glance {
    /// Whether some slot has the key's tag.
    pub matches: bool,
    /// The id in the first such slot, or `u32::MAX` if that is not yet written; else any number.
    pub id: u32,
    pub full: bool,
}

impl Probe {
    #[inline(always)]
    pub fn index(self) -> usize {
        usize::from(self.0 as u16)
    }

    #[inline(always)]
    fn tag(self) -> u8 {
        (self.0 >> 16) as u8
    }

    #[inline(always)]
    fn bucket(self) -> usize {
        (self.0 >> 32) as usize
    }
}

impl Tags {
    #[inline(always)]
    fn of(line: &Line) -> Self {
        // The words may be of different moments, but a stale one fails the swap that claims a slot.
        // In this order, a last slot that is seen to be taken means that every tag is seen.
        let second = line.tags[1].load(Acquire);
        Self([line.tags[0].load(Acquire), second])
    }

    /// A bit for each slot with this tag. The four bytes past the last slot are always zero.
    #[inline(always)]
    fn matching(self, tag: u8) -> u32 {
        let words = [self.0[0].to_le(), self.0[1].to_le()];
        bytemuck::cast::<_, u8x16>(words).simd_eq(u8x16::splat(tag)).to_bitmask()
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

    /// Starts at the key's home bucket. A tag of zero marks an empty slot.
    #[inline(always)]
    pub fn probe(self, hash: u64, index: usize) -> Probe {
        let home = ((hash >> 32) * self.0.len() as u64) & !u64::from(u32::MAX);
        // In `1..=255`, from other bits than the bucket.
        let tag = (u64::from(hash as u32) * 255 + (1 << 32)) >> 16 & 0xff_0000;
        Probe(home | tag | index as u64)
    }

    /// The same search, at the next bucket.
    #[inline(always)]
    pub fn onward(self, probe: Probe) -> Probe {
        if probe.bucket() + 1 == self.0.len() {
            std::hint::cold_path();
            return Probe(u64::from(probe.0 as u32));
        }
        Probe(probe.0 + (1 << 32))
    }

    #[inline(always)]
    pub fn prefetch(self, probe: Probe) {
        prefetch(self.0.as_ptr().wrapping_add(probe.bucket()));
    }

    /// Has the system provide one thread's share of the pages. Threads that fault on the same huge
    /// page at once each clear one.
    pub fn touch(self, lane: usize, lanes: usize, go_on: impl Fn() -> bool) {
        let pages = self.0.iter().step_by(HUGE_PAGE / BUCKET_BYTES).skip(lane).step_by(lanes);
        pages
            .take_while(|_| go_on())
            .for_each(|line| _ = line.tags[0].compare_exchange(0, 0, Relaxed, Relaxed));
    }

    /// Takes no branch that depends on the bucket. Starts loading the next one if this is full.
    #[inline(always)]
    pub fn glance(self, probe: Probe) -> Glance {
        let line = &self.0[probe.bucket()];
        let tags = Tags::of(line);
        let (matching, full) = (tags.matching(probe.tag()), tags.0[1] >> 24 != 0);
        prefetch(std::ptr::from_ref(line).wrapping_add(usize::from(full)));
        let slot = (matching | 1 << (SLOTS - 1)).trailing_zeros() as usize;
        Glance { matches: matching != 0, id: line.slots[slot].load(Acquire).wrapping_sub(1), full }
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

    pub fn find(self, mut probe: Probe, is_key: impl Fn(u32) -> bool) -> Option<u32> {
        loop {
            let tags = Tags::of(&self.0[probe.bucket()]);
            let found = Self::among(&self.0[probe.bucket()], tags.matching(probe.tag()), &is_key);
            if found.is_some() || tags.filled() < SLOTS {
                return found;
            }
            probe = self.onward(probe);
        }
    }

    /// Returns the key's id if it has one, and otherwise gives it `id`, under which the key must
    /// be readable already. The table must have room. Unless `SHARED`, no other thread may write.
    #[inline(always)]
    pub fn find_or_insert<const SHARED: bool>(
        self,
        mut probe: Probe,
        id: u32,
        is_key: impl Fn(u32) -> bool,
    ) -> Option<u32> {
        loop {
            let line = &self.0[probe.bucket()];
            let tags = Tags::of(line);
            if let found @ Some(_) = Self::among(line, tags.matching(probe.tag()), &is_key) {
                return found;
            }
            let slot = tags.filled();
            if slot >= SLOTS {
                probe = self.onward(probe);
            } else if Self::claim::<SHARED>(line, tags, slot, probe, id) {
                return None;
            }
        }
    }

    /// Inserts a key that is known to be absent.
    #[inline(always)]
    pub fn insert<const SHARED: bool>(self, mut probe: Probe, id: u32) {
        loop {
            let line = &self.0[probe.bucket()];
            let tags = Tags::of(line);
            let slot = tags.filled();
            if slot >= SLOTS {
                probe = self.onward(probe);
            } else if Self::claim::<SHARED>(line, tags, slot, probe, id) {
                return;
            }
        }
    }

    /// Fails if another thread has taken the slot since `tags` were read.
    #[inline(always)]
    fn claim<const SHARED: bool>(line: &Line, tags: Tags, slot: usize, probe: Probe, id: u32) -> bool {
        let (word, old) = (&line.tags[slot / 8], select_unpredictable(slot < 8, tags.0[0], tags.0[1]));
        let new = old | u64::from(probe.tag()) << (slot % 8 * 8);
        if !SHARED {
            word.store(new, Relaxed);
        } else if word.compare_exchange(old, new, Release, Relaxed).is_err() {
            return false;
        }
        line.slots[slot].store(id + 1, Release);
        true
    }
}
