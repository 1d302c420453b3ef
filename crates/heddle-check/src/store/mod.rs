//! The set of visited states, which numbers them densely and exactly, for any number of threads.
//!
//! A store begins by keeping whole states, and soon packs them into the bits that vary. If they
//! still come to take much memory, it cuts them in two, interns each half in a store of its own,
//! and keeps only the pair of ids; the halves may later do the same. This is tree compression
//! (Laarman, van de Pol and Weber, SPIN 2011), with a tree that grows only where it pays. A state's
//! id never changes.

mod batch;
mod budget;
mod coding;
mod fold;
mod interner;
mod keys;
pub mod region;
mod review;
mod table;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

pub use budget::{Budget, Lease};
use coding::Coding;
use crossbeam_utils::CachePadded;
use interner::Interner;
pub use keys::{Keys, hash, scale};
pub use region::Region;

use crate::Limit;

/// The most keys in one call.
pub const BATCH: usize = 1024;

/// Nothing more can be stored until [`Store::make_room`] has been called.
#[derive(Debug)]
pub struct Full;

/// Which thread is writing.
#[derive(Clone, Copy)]
pub struct Writer {
    pub lane: usize,
    /// Whether others may be writing at the same time.
    pub shared: bool,
}

/// The threads that make room, and how they learn that the search must stop.
#[derive(Clone, Copy)]
pub struct Crew<'a> {
    pub threads: usize,
    pub poll: &'a (dyn Fn() -> Result<(), Limit> + Sync),
}

pub struct Store<'a> {
    budget: &'a Budget,
    width: usize,
    coding: Coding<'a>,
    /// How many pieces the fold had when it was new.
    planned_pieces: usize,
    /// Holds what stands for each key.
    roots: Interner<'a>,
    /// Where each lane encodes a batch.
    buffers: Box<[CachePadded<Mutex<Vec<u64>>>]>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no thread of a search panics")
}

/// Runs `work` on each item, each on a thread of its own; the first is this thread.
pub fn in_parallel<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    let (mut items, work) = (items.into_iter(), &work);
    let Some(first) = items.next() else { return };
    std::thread::scope(|scope| {
        items.for_each(|item| _ = scope.spawn(move || work(item)));
        work(first);
    });
}

impl<'a> Store<'a> {
    pub fn new(width: usize, lanes: usize, budget: &'a Budget) -> Result<Self, Limit> {
        let mut roots = Interner::new(width, lanes, budget)?;
        roots.ceiling = review::first_review(width, budget);
        let buffers = (0..lanes).map(|_| CachePadded::default()).collect();
        Ok(Self { budget, width, coding: Coding::Whole, planned_pieces: 0, roots, buffers })
    }

    /// How many states there are. No thread may be interning.
    pub fn count(&self) -> usize {
        self.roots.ids(u32::MAX as usize).iter().map(Range::len).sum()
    }

    /// Every id is less than this.
    pub fn bound(&self) -> usize {
        self.roots.bound()
    }

    /// Finds or makes an id for each of at most [`BATCH`] keys, and shows the new ids to `fresh`,
    /// in ranges that may be empty. After [`Full`], the call may be repeated.
    pub fn intern(
        &self,
        writer: Writer,
        keys: Keys,
        ids: &mut [u32],
        fresh: &mut dyn FnMut(Range<u32>),
    ) -> Result<(), Full> {
        let mut buffer = lock(&self.buffers[writer.lane]);
        let codes = self.coding.encode(writer, keys, (ids.len(), self.width), &mut buffer)?;
        self.roots.intern(writer, codes, ids, fresh)
    }

    /// May miss a key once [`Store::make_room`] has failed.
    pub fn find(&self, key: &[u64]) -> Option<u32> {
        self.roots.find(&self.coding.find(key)?)
    }

    /// Replaces `states` with those that have these ids.
    pub fn read(&self, ids: &[u32], states: &mut Vec<u64>) {
        states.resize(ids.len() * self.width, 0);
        if matches!(self.coding, Coding::Whole) {
            self.roots.read(ids, states);
        } else if !ids.is_empty() {
            self.read_spaced(ids, states, self.width);
        }
    }

    /// Writes at least one key, `stride` words apart. `keys` has room for no more of them.
    fn read_spaced(&self, ids: &[u32], keys: &mut [u64], stride: usize) {
        let mut codes = vec![0; ids.len() * self.roots.width()];
        self.roots.read(ids, &mut codes);
        self.coding.decode(&codes, self.width, keys, stride);
    }

    pub fn state(&self, id: u32) -> Vec<u64> {
        let mut state = Vec::new();
        self.read(&[id], &mut state);
        state
    }

    /// Grows or compresses whatever has reported [`Full`]. If this fails, keys can only be read.
    pub fn make_room(&mut self, crew: Crew) -> Result<(), Limit> {
        let misfits = self.coding.make_room(crew)?;
        if !misfits.is_empty() {
            self.recode(self.best_fold(&misfits, crew)?, crew)?;
        }
        if self.roots.bound() >= self.roots.ceiling {
            self.review(crew)?;
        }
        self.roots.make_room(crew)
    }
}
