//! Gives each distinct key a small number: an append-only arena of keys, and a table over it.
//!
//! Each thread writes through a lane of its own, which takes ids in blocks. So the ids in use are
//! all those that were handed out, except for the rest of each lane's block.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;

use super::batch::{Passes, holds};
use super::budget::{Budget, Lease};
use super::keys::{Keys, hash};
use super::region::{HUGE_PAGE, Region};
use super::table::{BUCKET_BYTES, Buckets, Probe, SLOTS, Table};
use super::{Crew, Full, Writer, in_parallel, lock};
use crate::Limit;

const MOST_IDS: usize = u32::MAX as usize - 1;
const FIRST_BUCKETS: usize = 256;
/// A table grows fourfold while it is smaller than this, to save rehashing.
const SMALL_BUCKETS: usize = 1 << 16;
/// From this size it grows by half, to save memory.
const LARGE_BUCKETS: usize = 1 << 23;
/// So few keys are looked up one by one.
const FEW_KEYS: usize = 8;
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
    /// How many buckets the table had, if it has been dropped.
    dropped: Option<usize>,
    /// No more ids than this are handed out until the owner has had a look.
    pub ceiling: usize,
    supply: CachePadded<Mutex<Supply<'a>>>,
    lanes: Box<[CachePadded<Mutex<Lane>>]>,
}

#[derive(Default)]
struct Lane {
    /// The ids of its block that are still unused.
    block: Range<u32>,
    /// Made for the first batch that is large enough to need them.
    passes: Option<Box<Passes>>,
}

/// Space for keys of another width, under the same ids as an interner's.
pub struct SpareArena<'a> {
    pub words: Region<AtomicU64>,
    width: usize,
    lease: Lease<'a>,
}

struct Supply<'a> {
    handed_out: usize,
    /// Covers the part of the arena that has been handed out.
    lease: Lease<'a>,
    /// Whether a lane has asked for a block in vain.
    exhausted: bool,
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

/// The memory behind the first so many words of an arena.
fn arena_bytes(words: usize) -> usize {
    match words * 8 {
        bytes @ ..=SMALL_ARENA => bytes,
        bytes => SMALL_ARENA + (bytes - SMALL_ARENA).next_multiple_of(HUGE_PAGE),
    }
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
            dropped: None,
            ceiling: usize::MAX,
            supply: Mutex::new(supply).into(),
            lanes: (0..lanes).map(|_| CachePadded::default()).collect(),
        })
    }

    pub fn width(&self) -> usize {
        self.width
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
        let mut gaps: Vec<_> = self.lanes.iter().map(|lane| lock(lane).block.clone()).collect();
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

    /// Writes the keys with these ids, end to end.
    pub fn read(&self, ids: &[u32], keys: &mut [u64]) {
        let arena = &*self.arena;
        if self.width == 1 {
            return keys.iter_mut().zip(ids).for_each(|(key, &id)| *key = arena[id as usize].load(Relaxed));
        }
        for (key, &id) in keys.chunks_exact_mut(self.width).zip(ids) {
            let stored = &arena[id as usize * self.width..][..self.width];
            key.iter_mut().zip(stored).for_each(|(word, stored)| *word = stored.load(Relaxed));
        }
    }

    pub fn find(&self, key: &[u64]) -> Option<u32> {
        let buckets = self.table.buckets();
        buckets.find(buckets.probe(hash(key), 0), |id| holds(&self.arena, id, key))
    }

    /// Finds or makes an id for each of at most [`super::BATCH`] keys, and shows the new ids to `fresh`.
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

    #[inline(never)]
    fn intern_as<const WIDTH: usize, const SHARED: bool>(
        &self,
        Lane { block, passes }: &mut Lane,
        keys: Keys,
        ids: &mut [u32],
        fresh: &mut dyn FnMut(Range<u32>),
    ) -> Result<(), Full> {
        let width = if WIDTH == 0 { self.width } else { WIDTH };
        let (buckets, arena, mut few) = (self.table.buckets(), &*self.arena, [Probe::default(); FEW_KEYS]);
        let mut passes = (ids.len() > FEW_KEYS).then(|| passes.get_or_insert_with(Passes::new));
        let unsettled = match &mut passes {
            Some(passes) => passes.sift::<WIDTH>(buckets, arena, (keys, width), ids),
            None => {
                for (index, probe) in few[..ids.len()].iter_mut().enumerate() {
                    *probe = buckets.probe(hash(keys.get(index, width)), index);
                    buckets.prefetch(*probe);
                }
                &few[..ids.len()]
            }
        };
        let Range { start: mut next, mut end } = *block;
        for &probe in unsettled {
            if next == end {
                fresh(std::mem::replace(block, next..next));
                *block = self.take_block()?;
                (next, end) = (block.start, block.end);
            }
            let key = keys.get(probe.index(), width);
            write(arena, next, key);
            let found = buckets.find_or_insert::<SHARED>(probe, next, |id| holds(arena, id, key));
            ids[probe.index()] = found.unwrap_or(next);
            next += u32::from(found.is_none());
        }
        fresh(std::mem::replace(&mut block.start, next)..next);
        passes.inspect(|passes| passes.name_repeats(ids));
        Ok(())
    }

    #[cold]
    fn take_block(&self) -> Result<Range<u32>, Full> {
        let mut supply = lock(&self.supply);
        let start = supply.handed_out;
        let limit = capacity(self.table.buckets().count()).min(self.arena.len() / self.width);
        let end =
            (start + BLOCK_WORDS.div_ceil(self.width).min(1024)).min(limit).min(self.ceiling).min(MOST_IDS);
        if end <= start || supply.lease.resize(arena_bytes(end * self.width)).is_err() {
            supply.exhausted = true;
            return Err(Full);
        }
        supply.handed_out = end;
        Ok(start as u32..end as u32)
    }

    /// After [`Full`] or [`Self::drop_table`], makes sure that the ids, the table and the memory
    /// allow for another block.
    pub fn make_room(&mut self, crew: Crew) -> Result<(), Limit> {
        if !std::mem::take(&mut lock(&self.supply).exhausted) && self.dropped.is_none() {
            return Ok(());
        }
        let (bound, held) = (self.bound(), self.table.buckets().count());
        if bound >= MOST_IDS {
            return Err(Limit::States);
        }
        let words = bound * self.width;
        let next_block = arena_bytes(words + BLOCK_WORDS + self.width) - arena_bytes(words);
        let buckets = self.dropped.unwrap_or(held);
        let owed = next_block + (buckets - held) * BUCKET_BYTES;
        let spare = self.budget.available().checked_sub(owed as u64).ok_or(Limit::Memory)?;
        if bound >= self.arena.len() / self.width {
            return Err(Limit::Memory);
        }
        if bound < capacity(buckets) {
            return self.dropped.map_or(Ok(()), |_| self.rebuild_table(buckets, crew));
        }
        let wanted = match buckets {
            ..SMALL_BUCKETS => buckets * 4,
            SMALL_BUCKETS..LARGE_BUCKETS => buckets * 2,
            _ => buckets + buckets / 2,
        };
        // Near the limit, the table gets no more than the keys that would fill it can have too.
        let bucket_cost = BUCKET_BYTES + (SLOTS - 2) * self.width * 8;
        let affordable = (spare / bucket_cost as u64).min(wanted as u64) as usize;
        if affordable < buckets / 32 {
            return Err(Limit::Memory);
        }
        self.rebuild_table(wanted.min(buckets + affordable), crew)
    }

    /// Frees the table's memory. Nothing may be interned until room has been made.
    pub fn drop_table(&mut self) -> Result<(), Limit> {
        self.dropped.get_or_insert(self.table.buckets().count());
        self.table = Table::new(FIRST_BUCKETS)?;
        self.table_lease.resize(FIRST_BUCKETS * BUCKET_BYTES)
    }

    /// The old table goes before the new one is touched, so the two never take memory together.
    fn rebuild_table(&mut self, buckets: usize, crew: Crew) -> Result<(), Limit> {
        let table = Table::new(buckets)?;
        self.table_lease.resize(buckets * BUCKET_BYTES)?;
        (self.table, self.dropped) = (table, None);
        let (pieces, next) = (self.ids(1 << 14), AtomicUsize::new(0));
        let threads = crew.threads.min(pieces.len().div_ceil(4));
        in_parallel(0..threads, |lane| {
            self.table.buckets().touch(lane, threads, || (crew.poll)().is_ok());
            while let Some(piece) = pieces.get(next.fetch_add(1, Relaxed)).filter(|_| (crew.poll)().is_ok()) {
                specialized!(self.rehash, threads > 1, self.table.buckets(), piece.clone());
            }
        });
        (crew.poll)()
    }

    fn rehash<const WIDTH: usize, const SHARED: bool>(&self, buckets: Buckets, ids: Range<u32>) {
        const AHEAD: u32 = 64;
        let width = if WIDTH == 0 { self.width } else { WIDTH };
        let (mut key, mut probes) = (vec![0; width], [Probe::default(); AHEAD as usize]);
        let (key, count) = (&mut key[..width], ids.len() as u32);
        let mut stored = self.arena[ids.start as usize * width..ids.end as usize * width].chunks_exact(width);
        for step in 0..count + AHEAD {
            let probe = &mut probes[(step % AHEAD) as usize];
            if let Some(behind) = step.checked_sub(AHEAD) {
                buckets.insert::<SHARED>(*probe, ids.start + behind);
            }
            if let Some(stored) = stored.next() {
                key.iter_mut().zip(stored).for_each(|(word, stored)| *word = stored.load(Relaxed));
                *probe = buckets.probe(hash(key), 0);
                buckets.prefetch(*probe);
            }
        }
    }

    /// To be filled, and then adopted.
    pub fn spare_arena(&self, width: usize) -> Result<SpareArena<'a>, Limit> {
        let (words, mut lease) = (reserve_arena(width, self.budget)?, self.budget.lease());
        lease.resize(arena_bytes(self.bound() * width))?;
        if words.len() < self.bound() * width {
            Err(Limit::Memory)
        } else {
            Ok(SpareArena { words, width, lease })
        }
    }

    /// Replaces every key, and keeps its id. The table must have been dropped.
    pub fn adopt(&mut self, SpareArena { words, width, lease }: SpareArena<'a>) {
        debug_assert!(self.dropped.is_some());
        (self.arena, self.width) = (words, width);
        lock(&self.supply).lease = lease;
    }
}
