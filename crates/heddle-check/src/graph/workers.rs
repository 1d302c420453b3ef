//! Divides a pass over the nodes among threads.
//!
//! Every pass ends by joining its threads, and within a pass no value is published through another.
//! That is why relaxed atomics are enough throughout the analyses.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock};
use std::thread;

use super::Stopped;
use super::flat::FlatEdges;
use super::set::NodeSet;

#[derive(Clone, Copy)]
pub(super) enum Order {
    Ascending,
    Descending,
}

#[derive(Clone, Copy)]
pub(super) struct Workers<'a> {
    pub threads: usize,
    pub cancel: &'a (dyn Fn() -> bool + Sync),
    /// How many ids a thread takes at a time: a multiple of 64.
    pub block: usize,
    /// How many ids it takes to pay for starting a thread.
    pub ids_per_thread: usize,
    /// How many sweeps may be spent on finding lowest labels.
    pub sweeps: usize,
}

/// The nodes that wait for a visit, and the threads that wait for nodes.
struct Frontier {
    nodes: VecDeque<u32>,
    busy: usize,
    asleep: usize,
    cancelled: bool,
}

impl<'a> Workers<'a> {
    pub fn new(threads: usize, cancel: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { threads: threads.max(1), cancel, block: 1024, ids_per_thread: 1 << 15, sweeps: 16 }
    }

    pub fn alone(&self) -> Self {
        Self { threads: 1, ..*self }
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if (self.cancel)() { Err(Stopped::Cancelled) } else { Ok(()) }
    }

    /// How many threads work on a graph of this size.
    pub fn threads_for(&self, ids: usize) -> usize {
        (ids / self.ids_per_thread).clamp(1, self.threads)
    }

    /// Runs `work` once on each thread, with the thread's number.
    pub fn run(&self, ids: usize, work: impl Fn(usize) -> Result<(), Stopped> + Sync) -> Result<(), Stopped> {
        let stopped = OnceLock::new();
        let work = &|thread| _ = work(thread).map_err(|why| stopped.set(why));
        thread::scope(|scope| {
            for thread in 1..self.threads_for(ids) {
                scope.spawn(move || work(thread));
            }
            work(0);
        });
        stopped.into_inner().map_or(Ok(()), Err)
    }

    /// Hands out the tasks `0..tasks` in order, each with a buffer that belongs to the thread.
    pub fn tasks<Buffer: Default>(
        &self,
        ids: usize,
        tasks: usize,
        work: impl Fn(usize, &mut Buffer) + Sync,
    ) -> Result<(), Stopped> {
        let next = AtomicUsize::new(0);
        self.run(ids, |_| {
            let mut buffer = Buffer::default();
            loop {
                let task = next.fetch_add(1, Relaxed);
                if task >= tasks {
                    return Ok(());
                }
                self.check()?;
                work(task, &mut buffer);
            }
        })
    }

    /// Visits `0..ids` in blocks that start at multiples of 64.
    pub fn blocks(&self, ids: usize, visit: impl Fn(Range<u32>) + Sync) -> Result<(), Stopped> {
        self.tasks(ids, ids.div_ceil(self.block), |block, ()| visit(self.ids_of(block, ids)))
    }

    /// Visits the members of `set` in batches, roughly in the given order, and exactly on one thread.
    /// The edge list is the thread's own, for the visit to fill if it needs one.
    pub fn sweep(
        &self,
        ids: usize,
        set: &NodeSet,
        order: Order,
        visit: impl Fn(&mut Vec<u32>, &mut FlatEdges) + Sync,
    ) -> Result<(), Stopped> {
        let blocks = ids.div_ceil(self.block);
        self.tasks(ids, blocks, |task, (nodes, edges): &mut (Vec<u32>, FlatEdges)| {
            match order {
                Order::Ascending => set.list(self.ids_of(task, ids), nodes),
                Order::Descending => {
                    set.list(self.ids_of(blocks - 1 - task, ids), nodes);
                    nodes.reverse();
                }
            }
            visit(nodes, edges);
        })
    }

    /// Visits in batches the members of `set` that `is_seed` accepts, and then the target of every
    /// edge that a visit leaves in the list, roughly first in, first out.
    pub fn spread(
        &self,
        ids: usize,
        set: &NodeSet,
        is_seed: impl Fn(u32) -> bool + Sync,
        visit: impl Fn(&[u32], &mut FlatEdges) + Sync,
    ) -> Result<(), Stopped> {
        const POISONED: &str = "a worker panicked";
        let frontier = Mutex::new(Frontier { nodes: VecDeque::new(), busy: 0, asleep: 0, cancelled: false });
        self.sweep(ids, set, Order::Ascending, |nodes, _| {
            nodes.retain(|&node| is_seed(node));
            if !nodes.is_empty() {
                frontier.lock().expect(POISONED).nodes.extend(&*nodes);
            }
        })?;
        let wake = Condvar::new();
        self.run(ids, |_| {
            let (mut batch, mut found) = (Vec::new(), FlatEdges::default());
            let mut unchecked = 0;
            let mut shared = frontier.lock().expect(POISONED);
            while !shared.cancelled && (shared.busy > 0 || !shared.nodes.is_empty()) {
                if shared.nodes.is_empty() {
                    shared.asleep += 1;
                    shared = wake.wait(shared).expect(POISONED);
                    shared.asleep -= 1;
                    continue;
                }
                let count = shared.nodes.len().min(self.block);
                batch.clear();
                batch.extend(shared.nodes.drain(..count));
                shared.busy += 1;
                // Waking a thread costs more than a few nodes do.
                if shared.asleep > 0 && shared.nodes.len() >= self.block / 2 {
                    wake.notify_one();
                }
                drop(shared);
                visit(&batch, &mut found);
                unchecked += count;
                let cancelled = unchecked >= self.block && {
                    unchecked = 0;
                    self.check().is_err()
                };
                shared = frontier.lock().expect(POISONED);
                shared.nodes.extend(found.targets());
                shared.busy -= 1;
                shared.cancelled |= cancelled;
            }
            wake.notify_all();
            if shared.cancelled { Err(Stopped::Cancelled) } else { Ok(()) }
        })
    }

    /// Zeroes the entries of the members of `set`.
    pub fn clear(&self, set: &NodeSet, table: &[AtomicU32]) -> Result<(), Stopped> {
        self.sweep(table.len(), set, Order::Ascending, |nodes, _| {
            nodes.iter().for_each(|&node| table[node as usize].store(0, Relaxed));
        })
    }

    fn ids_of(&self, block: usize, ids: usize) -> Range<u32> {
        (block * self.block) as u32..ids.min((block + 1) * self.block) as u32
    }
}
