//! Gives each distinct key a small number: an append-only arena of keys, and a table over it.
//!
//! Each thread writes through a lane of its own, which takes ids in blocks. So the ids in use are
//! all those that were handed out, except for the rest of each lane's block.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

use crossbeam_utils::CachePadded;

use super::budget::{Budget, Lease};
use super::keys::{Keys, hash};
use super::region::{HUGE_PAGE, Region, prefetch};
use super::table::{BUCKET_BYTES, Buckets, SLOTS, Table};
use super::{BATCH, Full, Writer, in_parallel};
use crate::Limit;

const MOST_IDS: usize = u32::MAX as usize - 1;
const FIRST_BUCKETS: usize = 256;
/// A table grows fourfold while it is smaller than this, to save rehashing.
const SMALL_BUCKETS: usize = 1 << 18;
/// From this size it grows by half, to save memory.
const LARGE_BUCKETS: usize = 1 << 23;
const BLOCK_WORDS: usize = 4096;
/// This much of the arena is kept out of huge pages, for the sake of small searches.
const SMALL_ARENA: usize = 256 << 10;

/// Calls a method with the width as a constant if it is small, or else with zero.
macro_rules! specialized {
    ($interner:ident.$method:ident, $shared:expr, $($argument:expr),*) => {
        match ($interner.width, $shared) {
            (1, false) => $interner.$method::<1, false>($($argument),*),
            (2, false) => $interner.$method::<2, false>($($argument),*),
            (3, false) => $interner.$method::<3, false>($($argument),*),
            (4, false) => $interner.$method::<4, false>($($argument),*),
            (_, false) => $interner.$method::<0, false>($($argument),*),
            (1, true) => $interner.$method::<1, true>($($argument),*),
            (2, true) => $interner.$method::<2, true>($($argument),*),
            (3, true) => $interner.$method::<3, true>($($argument),*),
            (4, true) => $interner.$method::<4, true>($($argument),*),
            (_, true) => $interner.$method::<0, true>($($argument),*),
        }
    };
}

pub struct Interner<'a> {
    budget: &'a Budget,
    width: usize,
    arena: Region<AtomicU64>,
    table: Table,
    table_lease: Lease<'a>,
    /// No more ids than this are handed out until the owner has had a look.
    pub ceiling: usize,
    supply: CachePadded<Mutex<Supply<'a>>>,
    /// The unused ids of each lane's block.
    lanes: Box<[CachePadded<Mutex<Range<u32>>>]>,
}

struct Supply<'a> {
    handed_out: usize,
    /// Covers the part of the arena that has been handed out.
    lease: Lease<'a>,
    /// Whether a lane has asked for a block in vain.
    exhausted: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no thread panics while it interns")
}

/// How many ids a table takes. A large one is filled further, which is slower but smaller.
fn capacity(buckets: usize) -> usize {
    buckets * SLOTS * if buckets < LARGE_BUCKETS { 13 } else { 14 } / 16
}

/// Reserves address space for every key that could ever be stored. Where that much is refused,
/// a half of what is granted is left for others.
fn reserve_arena(width: usize, budget: &Budget) -> Result<Region<AtomicU64>, Limit> {
    let bytes = budget.limit().min(1 << 40).min(usize::MAX as u64 / 4) as usize;
    let mut words = (bytes / 8).min(MOST_IDS.saturating_mul(width));
    Region::new(words, SMALL_ARENA).or_else(|limit| {
        while Region::<AtomicU64>::new(words, SMALL_ARENA).is_err() {
            words = Some(words / 2).filter(|&words| words > 0).ok_or(limit)?;
        }
        Region::new(words / 2, SMALL_ARENA)
    })
}

#[inline(always)]
fn holds(arena: &[AtomicU64], id: u32, key: &[u64]) -> bool {
    let start = id as usize * key.len();
    arena.get(start..start + key.len()).is_some_and(|stored| {
        stored.iter().zip(key).fold(0, |difference, (stored, word)| difference | stored.load(Relaxed) ^ word)
            == 0
    })
}

#[inline(always)]
fn write(arena: &[AtomicU64], id: u32, key: &[u64]) {
    let stored = &arena[id as usize * key.len()..][..key.len()];
    stored.iter().zip(key).for_each(|(stored, &word)| stored.store(word, Relaxed));
}

impl<'a> Interner<'a> {
    pub fn new(width: usize, lanes: usize, budget: &'a Budget) -> Result<Self, Limit> {
        let mut table_lease = budget.lease();
        table_lease.resize(FIRST_BUCKETS * BUCKET_BYTES)?;
        let supply = Supply { handed_out: 0, lease: budget.lease(), exhausted: false };
        Ok(Self {
            budget,
            width,
            arena: reserve_arena(width, budget)?,
            table: Table::new(FIRST_BUCKETS)?,
            table_lease,
            ceiling: usize::MAX,
            supply: Mutex::new(supply).into(),
            lanes: (0..lanes).map(|_| Mutex::new(0..0).into()).collect(),
        })
    }

    pub fn lanes(&self) -> usize {
        self.lanes.len()
    }

    /// Every id is less than this.
    pub fn bound(&self) -> usize {
        lock(&self.supply).handed_out
    }

    /// The ids in use, in order and in pieces of at most `most`. No thread may be interning.
    pub fn ids(&self, most: usize) -> Vec<Range<u32>> {
        let mut gaps: Vec<_> = self.lanes.iter().map(|lane| lock(lane).clone()).collect();
        gaps.retain(|gap| !gap.is_empty());
        gaps.sort_by_key(|gap| gap.start);
        let (bound, mut start, mut pieces) = (self.bound() as u32, 0, Vec::new());
        for gap in gaps.into_iter().chain(std::iter::once(bound..bound)) {
            let starts = (start..gap.start).step_by(most);
            pieces.extend(starts.map(|start| start..gap.start.min(start.saturating_add(most as u32))));
            start = gap.end;
        }
        pieces
    }

    /// The words of the keys with these ids.
    #[inline]
    pub fn words(&self, ids: Range<u32>) -> impl Iterator<Item = u64> {
        let words = &self.arena[ids.start as usize * self.width..ids.end as usize * self.width];
        words.iter().map(|word| word.load(Relaxed))
    }

    pub fn find(&self, key: &[u64]) -> Option<u32> {
        self.table.buckets().find(hash(key), |id| holds(&self.arena, id, key))
    }

    /// Finds or makes an id for each of at most [`BATCH`] keys, and shows the new ids to `fresh`.
    /// After [`Full`], some of the keys have been stored, and the call may simply be repeated.
    pub fn intern(
        &self,
        writer: Writer,
        keys: Keys,
        ids: &mut [u32],
        fresh: &mut dyn FnMut(Range<u32>),
    ) -> Result<(), Full> {
        specialized!(self.intern_as, writer.shared, &mut lock(&self.lanes[writer.lane]), keys, ids, fresh)
    }

    /// Works in passes, so that the cache misses of one pass overlap, and so that whether a key is
    /// new, which no processor can predict, is not a branch.
    fn intern_as<const WIDTH: usize, const SHARED: bool>(
        &self,
        block: &mut Range<u32>,
        keys: Keys,
        ids: &mut [u32],
        fresh: &mut dyn FnMut(Range<u32>),
    ) -> Result<(), Full> {
        let width = if WIDTH == 0 { self.width } else { WIDTH };
        let (buckets, arena) = (self.table.buckets(), &*self.arena);
        let mut hashes = [0; BATCH];
        for (index, slot) in hashes[..ids.len()].iter_mut().enumerate() {
            *slot = hash(keys.get(index, width));
            buckets.prefetch(*slot);
        }

        let (mut likely, mut others) = ([0u8; BATCH], [0u8; BATCH]);
        let (mut likely_count, mut other_count) = (0, 0);
        for (index, (id, &hash)) in ids.iter_mut().zip(&hashes).enumerate() {
            let (present, guess) = buckets.guess(hash);
            let start = std::hint::select_unpredictable(present, guess, block.start) as usize * width;
            prefetch(arena.as_ptr().wrapping_add(start));
            if width > 2 {
                prefetch(arena.as_ptr().wrapping_add(start + width - 1));
            }
            (*id, likely[likely_count % BATCH], others[other_count % BATCH]) =
                (guess, index as u8, index as u8);
            likely_count += usize::from(present);
            other_count += usize::from(!present);
        }

        for &index in &likely[..likely_count] {
            let id = ids[usize::from(index)];
            if id == u32::MAX || !holds(arena, id, keys.get(index.into(), width)) {
                others[other_count] = index;
                other_count += 1;
            }
        }

        let mut next = block.start;
        for index in others[..other_count].iter().map(|&index| usize::from(index)) {
            if next == block.end {
                fresh(std::mem::replace(block, next..next));
                *block = self.take_block()?;
                next = block.start;
            }
            let key = keys.get(index, width);
            write(arena, next, key);
            let found = buckets.find_or_insert::<SHARED>(hashes[index], next, |id| holds(arena, id, key));
            ids[index] = found.unwrap_or(next);
            next += u32::from(found.is_none());
        }
        fresh(std::mem::replace(&mut block.start, next)..next);
        Ok(())
    }

    /// The memory behind the first so many keys.
    fn arena_bytes(&self, keys: usize) -> usize {
        match keys * self.width * 8 {
            bytes @ ..=SMALL_ARENA => bytes,
            bytes => SMALL_ARENA + (bytes - SMALL_ARENA).next_multiple_of(HUGE_PAGE),
        }
    }

    #[cold]
    fn take_block(&self) -> Result<Range<u32>, Full> {
        let mut supply = lock(&self.supply);
        let start = supply.handed_out;
        let limit = capacity(self.table.buckets().count()).min(self.arena.len() / self.width);
        let end =
            (start + BLOCK_WORDS.div_ceil(self.width).min(1024)).min(limit).min(self.ceiling).min(MOST_IDS);
        if end <= start || supply.lease.resize(self.arena_bytes(end)).is_err() {
            supply.exhausted = true;
            return Err(Full);
        }
        supply.handed_out = end;
        Ok(start as u32..end as u32)
    }

    /// Whether [`Full`] has come from here since the last call.
    pub fn take_exhausted(&mut self) -> bool {
        std::mem::take(&mut lock(&self.supply).exhausted)
    }

    /// Makes sure that the ids, the table and the memory allow for another block.
    pub fn make_room(&mut self, threads: usize) -> Result<(), Limit> {
        let (bound, buckets) = (self.bound(), self.table.buckets().count());
        if bound >= MOST_IDS {
            return Err(Limit::States);
        }
        let next_block = self.arena_bytes(bound + BLOCK_WORDS.div_ceil(self.width)) - self.arena_bytes(bound);
        if bound >= self.arena.len() / self.width || next_block as u64 > self.budget.available() {
            return Err(Limit::Memory);
        }
        if bound < capacity(buckets) {
            return Ok(());
        }
        let wanted = match buckets {
            ..SMALL_BUCKETS => buckets * 4,
            SMALL_BUCKETS..LARGE_BUCKETS => buckets * 2,
            _ => buckets + buckets / 2,
        };
        // Near the limit, the table gets no more than the keys that would fill it can have too.
        let bucket_cost = BUCKET_BYTES + (SLOTS - 2) * self.width * 8;
        let affordable = (self.budget.available() / bucket_cost as u64).min(wanted as u64) as usize;
        if affordable < buckets / 32 {
            return Err(Limit::Memory);
        }
        self.rebuild_table(wanted.min(buckets + affordable), threads)
    }

    /// The old table goes before the new one is touched, so the two never take memory together.
    fn rebuild_table(&mut self, buckets: usize, threads: usize) -> Result<(), Limit> {
        let table = Table::new(buckets)?;
        self.table_lease.resize(buckets * BUCKET_BYTES)?;
        self.table = table;
        let (pieces, next) = (self.ids(1 << 14), AtomicUsize::new(0));
        let threads = threads.min(pieces.len().div_ceil(4));
        in_parallel(0..threads, |_| {
            while let Some(piece) = pieces.get(next.fetch_add(1, Relaxed)) {
                specialized!(self.rehash, threads > 1, self.table.buckets(), piece.clone());
            }
        });
        Ok(())
    }

    fn rehash<const WIDTH: usize, const SHARED: bool>(&self, buckets: Buckets, ids: Range<u32>) {
        const AHEAD: u32 = 64;
        let width = if WIDTH == 0 { self.width } else { WIDTH };
        let (mut key, mut hashes) = (vec![0; width], [0; AHEAD as usize]);
        let (key, count) = (&mut key[..width], ids.len() as u32);
        let mut stored = self.arena[ids.start as usize * width..ids.end as usize * width].chunks_exact(width);
        for step in 0..count + AHEAD {
            let slot = &mut hashes[(step % AHEAD) as usize];
            if let Some(behind) = step.checked_sub(AHEAD) {
                buckets.insert::<SHARED>(*slot, ids.start + behind);
            }
            if let Some(stored) = stored.next() {
                key.iter_mut().zip(stored).for_each(|(word, stored)| *word = stored.load(Relaxed));
                *slot = hash(key);
                buckets.prefetch(*slot);
            }
        }
    }

    /// Space for one-word keys under the same ids as this interner's, to fill and then [`adopt`].
    ///
    /// [`adopt`]: Self::adopt
    pub fn narrow_arena(&self) -> Result<(Region<AtomicU64>, Lease<'a>), Limit> {
        let (arena, mut lease) = (reserve_arena(1, self.budget)?, self.budget.lease());
        lease.resize(self.bound() * 8 + HUGE_PAGE)?;
        if arena.len() < self.bound() { Err(Limit::Memory) } else { Ok((arena, lease)) }
    }

    /// Replaces every key, and keeps its id. If this fails, keys can be read but not looked up.
    pub fn adopt(
        &mut self,
        (arena, lease): (Region<AtomicU64>, Lease<'a>),
        threads: usize,
    ) -> Result<(), Limit> {
        (self.arena, self.width, self.ceiling) = (arena, 1, usize::MAX);
        lock(&self.supply).lease = lease;
        self.rebuild_table(self.table.buckets().count(), threads)
    }
}
