//! Strongly connected components by depth-first search, for what the sweeps leave.
//!
//! This is Tarjan's algorithm (1972) in Pearce's form (2016), with one number for each node.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Stopped;
use super::index::Graph;
use super::workers::Workers;

const UNSEEN: u32 = 0;
const DONE: u32 = u32::MAX;

struct Frame {
    node: u32,
    /// The node's rank when it was entered. It is a root if it still has that rank when it is left.
    rank: u32,
    next_edge: u32,
}

pub(super) struct Tarjan<'a> {
    graph: &'a Graph<'a>,
    workers: &'a Workers<'a>,
    /// Zero for a node not yet seen. Searches of disjoint sets of nodes may share the array.
    ranks: &'a [AtomicU32],
    entered: u32,
    path: Vec<Frame>,
    /// Nodes that were left before their component was complete.
    waiting: Vec<u32>,
}

impl<'a> Tarjan<'a> {
    pub fn new(graph: &'a Graph<'a>, workers: &'a Workers<'a>, ranks: &'a [AtomicU32]) -> Self {
        Self { graph, workers, ranks, entered: 0, path: Vec::new(), waiting: Vec::new() }
    }

    /// Reports each new component that `start` reaches through nodes that are `inside`, after the
    /// components that it leads to. `inside` is not relied on for nodes that were reported.
    pub fn search(
        &mut self,
        start: u32,
        inside: impl Fn(u32) -> bool,
        mut report: impl FnMut(&[u32]),
    ) -> Result<(), Stopped> {
        let (graph, ranks) = (self.graph, self.ranks);
        let rank = |node: u32| ranks[node as usize].load(Relaxed);
        if rank(start) == UNSEEN {
            self.enter(start)?;
        }
        while let Some(frame) = self.path.last_mut() {
            let node = frame.node;
            let targets = graph.targets(node);
            let mut low = rank(node);
            let mut unseen = None;
            // An edge that is descended is read again afterwards, for the rank of its target.
            while let Some(&target) = targets.get(frame.next_edge as usize) {
                if inside(target) {
                    if rank(target) == UNSEEN {
                        unseen = Some(target);
                        break;
                    }
                    low = low.min(rank(target));
                }
                frame.next_edge += 1;
            }
            ranks[node as usize].store(low, Relaxed);
            if let Some(target) = unseen {
                self.enter(target)?;
                continue;
            }
            let is_root = low == frame.rank;
            self.path.pop();
            self.waiting.push(node);
            if is_root {
                let first = self.waiting.iter().rposition(|&other| rank(other) < low).map_or(0, |at| at + 1);
                self.waiting[first..].iter().for_each(|&member| ranks[member as usize].store(DONE, Relaxed));
                report(&self.waiting[first..]);
                self.waiting.truncate(first);
            }
        }
        Ok(())
    }

    fn enter(&mut self, node: u32) -> Result<(), Stopped> {
        self.entered += 1;
        if self.entered.is_multiple_of(1024) {
            self.workers.check()?;
        }
        for &target in self.graph.targets(node) {
            self.graph.prefetch_place(target);
            super::memory::prefetch(self.ranks, target as usize);
        }
        self.ranks[node as usize].store(self.entered, Relaxed);
        self.path.push(Frame { node, rank: self.entered, next_edge: 0 });
        Ok(())
    }
}
