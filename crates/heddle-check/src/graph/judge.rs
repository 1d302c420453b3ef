//! Decides which strongly connected components hold a wanted cycle.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Stopped;
use super::index::Graph;
use super::lowest::node_of;
use super::set::NodeSet;
use super::workers::{Order, Workers};

/// Whole components of a graph. Each is labelled with one of its members, its root.
pub(super) struct Components<'a> {
    pub graph: &'a Graph<'a>,
    pub members: &'a NodeSet,
    pub labels: &'a [AtomicU32],
}

impl Components<'_> {
    #[inline]
    pub fn root(&self, member: u32) -> u32 {
        node_of(self.labels[member as usize].load(Relaxed))
    }

    #[inline]
    pub fn holds(&self, root: u32, node: u32) -> bool {
        self.members.contains(node) && self.root(node) == root
    }

    /// Drops the components in which one of the processes is always enabled and never moves.
    ///
    /// A pass judges 32 processes, with a bit for each in the root's entry of `met`.
    pub fn keep_fair(&self, workers: &Workers, processes: u16, met: &[AtomicU32]) -> Result<(), Stopped> {
        let ids = self.graph.ids();
        for first in (0..processes).step_by(32) {
            let all = u32::MAX >> (32 - (processes - first).min(32));
            let bit = |mover: u16| 1u32.checked_shl(u32::from(mover).wrapping_sub(first.into())).unwrap_or(0);
            workers.clear(self.members, met)?;
            workers.sweep(ids, self.members, Order::Ascending, |nodes, _| {
                for &node in &*nodes {
                    let root = self.root(node);
                    let unmet = all & !met[root as usize].load(Relaxed);
                    if unmet == 0 {
                        continue;
                    }
                    let mut moved = 0;
                    let mut disabled = unmet;
                    for edge in self.graph.edges(node) {
                        let mover = edge.mover.map_or(0, bit) & unmet;
                        if mover != 0 {
                            disabled &= if edge.initiates { !mover } else { all };
                            moved |= if self.holds(root, edge.target) { mover } else { 0 };
                        }
                    }
                    if moved | disabled != 0 {
                        met[root as usize].fetch_or(moved | disabled, Relaxed);
                    }
                }
            })?;
            let is_fair = |node| met[self.root(node) as usize].load(Relaxed) == all;
            workers.blocks(ids, |block| self.members.retain(block, is_fair))?;
            if self.members.len() == 0 {
                break;
            }
        }
        Ok(())
    }

    /// The lowest accepting member that has an edge within its component.
    pub fn lowest_accepting_on_cycle(&self, workers: &Workers) -> Result<Option<u32>, Stopped> {
        let is_wanted = |node: u32| {
            self.graph.place(node).accepting()
                && self.graph.targets(node).iter().any(|&target| self.holds(self.root(node), target))
        };
        let lowest = AtomicU32::new(u32::MAX);
        workers.sweep(self.graph.ids(), self.members, Order::Ascending, |nodes, _| {
            let bound = lowest.load(Relaxed);
            if let Some(node) = nodes.iter().copied().take_while(|&node| node < bound).find(|&n| is_wanted(n))
            {
                lowest.fetch_min(node, Relaxed);
            }
        })?;
        Ok(Some(lowest.into_inner()).filter(|&node| node != u32::MAX))
    }
}
