//! The set of visited states, which numbers them densely and exactly, for any number of threads.
//!
//! A store begins by keeping whole states. When they come to take much memory, it cuts them in
//! two, interns each half in a store of its own, and keeps only the pair of ids; the halves may
//! later do the same. This is tree compression (Laarman, van de Pol and Weber, SPIN 2011), with a
//! tree that grows only where it pays. A state's id never changes.

mod budget;
mod interner;
mod keys;
pub mod region;
mod split;
mod table;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use budget::{Budget, Lease};
use interner::Interner;
pub use keys::{Keys, hash, scale};
pub use region::Region;
use split::Halves;

use crate::Limit;

/// The most keys in one call.
pub const BATCH: usize = 256;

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

pub struct Store<'a> {
    budget: &'a Budget,
    width: usize,
    /// Holds whole keys, or the ids of their halves.
    roots: Interner<'a>,
    halves: Option<Box<Halves<'a>>>,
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
        roots.ceiling = split::first_review(width, budget);
        Ok(Self { budget, width, roots, halves: None })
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
        let Some(halves) = &self.halves else { return self.roots.intern(writer, keys, ids, fresh) };
        let mut pairs = [0; BATCH];
        halves.intern(writer, keys, &mut pairs[..ids.len()])?;
        self.roots.intern(writer, Keys { words: &pairs, stride: 1 }, ids, fresh)
    }

    pub fn find(&self, key: &[u64]) -> Option<u32> {
        match &self.halves {
            None => self.roots.find(key),
            Some(halves) => self.roots.find(&[halves.find(key)?]),
        }
    }

    /// Appends the states with these ids.
    #[inline]
    pub fn read(&self, ids: Range<u32>, into: &mut Vec<u64>) {
        match &self.halves {
            None => into.extend(self.roots.words(ids)),
            Some(halves) => self.roots.words(ids).for_each(|pair| halves.read(pair, into)),
        }
    }

    pub fn state(&self, id: u32) -> Vec<u64> {
        let mut state = Vec::with_capacity(self.width);
        self.read(id..id + 1, &mut state);
        state
    }

    /// Grows or compresses whatever has reported [`Full`].
    pub fn make_room(&mut self, threads: usize) -> Result<(), Limit> {
        if self.roots.take_exhausted() {
            if self.roots.bound() >= self.roots.ceiling {
                self.review(threads)?;
            }
            self.roots.make_room(threads)?;
        }
        self.halves.as_mut().map_or(Ok(()), |halves| halves.make_room(threads))
    }

    /// Compresses the store if that would save much, and otherwise puts off the question.
    fn review(&mut self, threads: usize) -> Result<(), Limit> {
        self.roots.ceiling = self.roots.ceiling.saturating_mul(2);
        split::choose(&self.roots, self.width).map_or(Ok(()), |at| self.split(at, threads))
    }

    fn split(&mut self, at: usize, threads: usize) -> Result<(), Limit> {
        // Without the memory to make the change, the search goes on as it is.
        let Ok((halves, pairs)) = Halves::of(self, at, threads) else { return Ok(()) };
        self.halves = Some(Box::new(halves));
        self.roots.adopt(pairs, threads)
    }
}
