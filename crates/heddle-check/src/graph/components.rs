//! Takes a graph apart into strongly connected components, until one of them holds a wanted cycle.
//!
//! A round first trims the nodes that no cycle leads to. It then labels each node with the lowest
//! node that it reaches. The nodes with one label form a class, and no component spans two classes.
//! A node that keeps its own label is a root, and what it reaches within its class is its component.
//! This is Orzan's colouring (2004), turned round so that it needs no reversed edges. When a round
//! no longer halves the graph, each thread runs Tarjan's algorithm on its share of the classes.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use super::flat::FlatEdges;
use super::index::Graph;
use super::judge::Components;
use super::lowest::{label_of, lower_labels, node_of};
use super::memory::{prefetch, zeroed};
use super::set::NodeSet;
use super::tarjan::Tarjan;
use super::workers::{Order, Workers};
use super::{CycleStep, Fairness, Stopped, lasso};
use crate::store::Region;

/// The label of a node that is not live.
const DEAD: u32 = u32::MAX;
/// The label of all live nodes, if their classes could not be found.
const ONE_CLASS: u32 = 0;

pub(super) fn find_cycle(
    graph: &Graph,
    workers: &Workers,
    fairness: Fairness,
) -> Result<Option<Vec<CycleStep>>, Stopped> {
    let ids = graph.ids();
    let (labels, scratch) = (zeroed(ids)?, zeroed(ids)?);
    let rest = Remainder { graph, workers, live: NodeSet::new(ids)?, labels, scratch };
    workers.blocks(ids, |block| rest.live.fill(block, |node| graph.place(node).recorded()))?;
    loop {
        if rest.lacks_accepting_node()? {
            return Ok(None);
        }
        rest.trim()?;
        if rest.lacks_accepting_node()? {
            return Ok(None);
        }
        let before = rest.live.len();
        if !rest.find_classes()? {
            break;
        }
        if let Some(cycle) = rest.cycle_among(&rest.take_root_components()?, fairness)? {
            return Ok(Some(cycle));
        }
        if rest.live.len() > before / 2 {
            break;
        }
    }
    rest.split_classes()?;
    rest.cycle_among(&rest.live, fairness)
}

/// The part of the graph that may still hold a wanted cycle.
struct Remainder<'a> {
    graph: &'a Graph<'a>,
    workers: &'a Workers<'a>,
    /// Always a union of whole components.
    live: NodeSet,
    labels: Region<AtomicU32>,
    /// Each step has a use of its own for this.
    scratch: Region<AtomicU32>,
}

impl Remainder<'_> {
    fn lacks_accepting_node(&self) -> Result<bool, Stopped> {
        let (graph, found) = (self.graph, AtomicBool::new(false));
        self.workers.blocks(graph.ids(), |block| {
            if !found.load(Relaxed) && self.live.among(block).any(|node| graph.place(node).accepting()) {
                found.store(true, Relaxed);
            }
        })?;
        Ok(!found.into_inner())
    }

    /// Removes nodes that have no live predecessor, until none is left (Kahn, 1962).
    fn trim(&self) -> Result<(), Stopped> {
        let (graph, workers, live, degrees) = (self.graph, self.workers, &self.live, &*self.scratch);
        let ids = graph.ids();
        let shared = workers.threads_for(ids) > 1;
        let add = |degree: &AtomicU32, amount: u32| {
            if shared {
                return degree.fetch_add(amount, Relaxed).wrapping_add(amount);
            }
            let sum = degree.load(Relaxed).wrapping_add(amount);
            degree.store(sum, Relaxed);
            sum
        };
        workers.clear(live, degrees)?;
        let overflowed = AtomicBool::new(false);
        let gather_live = |nodes: &[u32], edges: &mut FlatEdges| {
            edges.gather(graph, nodes);
            edges.retain(|_, target| {
                prefetch(degrees, target as usize);
                live.contains(target)
            });
        };
        workers.sweep(ids, live, Order::Ascending, |nodes, edges| {
            gather_live(nodes, edges);
            for &target in edges.targets() {
                if add(&degrees[target as usize], 1) == 0 {
                    overflowed.store(true, Relaxed);
                }
            }
        })?;
        if overflowed.into_inner() {
            return Ok(());
        }
        let is_source = |node: u32| degrees[node as usize].load(Relaxed) == 0;
        workers.spread(ids, live, is_source, |nodes, edges| {
            gather_live(nodes, edges);
            edges.retain(|_, target| add(&degrees[target as usize], 1u32.wrapping_neg()) == 0);
        })?;
        workers.blocks(ids, |block| live.retain(block, |node| !is_source(node)))
    }

    /// Labels the live nodes by class, or with `ONE_CLASS` if that takes too long. Says which.
    fn find_classes(&self) -> Result<bool, Stopped> {
        self.set_labels(label_of)?;
        let floor = self.live.among(0..self.graph.ids() as u32).next().map_or(DEAD, label_of);
        let settled = lower_labels(self.graph, self.workers, &self.live, &self.labels, DEAD, floor)?;
        if !settled {
            self.set_labels(|_| ONE_CLASS)?;
        }
        Ok(settled)
    }

    fn set_labels(&self, of_live: impl Fn(u32) -> u32 + Sync) -> Result<(), Stopped> {
        self.workers.blocks(self.graph.ids(), |block| {
            for node in block {
                let label = if self.live.contains(node) { of_live(node) } else { DEAD };
                self.labels[node as usize].store(label, Relaxed);
            }
        })
    }

    fn label(&self, node: u32) -> u32 {
        self.labels.get(node as usize).map_or(DEAD, |label| label.load(Relaxed))
    }

    /// Moves the component of each root out of the live nodes, into a new set.
    fn take_root_components(&self) -> Result<NodeSet, Stopped> {
        let ids = self.graph.ids();
        let members = NodeSet::new(ids)?;
        let is_root = |node| self.label(node) == label_of(node) && members.insert(node);
        self.workers.spread(ids, &self.live, is_root, |nodes, edges| {
            edges.gather(self.graph, nodes);
            edges.retain(|_, target| !members.contains(target));
            edges.retain(|source, target| self.label(source) == self.label(target));
            edges.retain(|_, target| members.insert(target));
        })?;
        self.workers.blocks(ids, |block| self.live.retain(block, |node| !members.contains(node)))?;
        Ok(members)
    }

    /// Labels every live node with a member of its component.
    fn split_classes(&self) -> Result<(), Stopped> {
        let (ids, live) = (self.graph.ids(), &self.live);
        let threads = self.workers.threads_for(ids) as u64;
        let owner = |class: u32| (u64::from(class.wrapping_mul(0x9e37_79b9)) * threads) >> 32;
        // The roots of the classes are no longer live, which tells an old label from a new one.
        let is_class = |label: u32| label == ONE_CLASS || !live.contains(node_of(label));
        self.workers.clear(live, &self.scratch)?;
        self.workers.run(ids, |thread| {
            let mut tarjan = Tarjan::new(self.graph, self.workers, &self.scratch);
            // From the top down, most edges lead to finished nodes, so each search stays short.
            for start in live.among(0..ids as u32).rev() {
                let class = self.label(start);
                if owner(class) == thread as u64 && is_class(class) {
                    let inside = |node| live.contains(node) && self.label(node) == class;
                    tarjan.search(start, inside, |members| {
                        for &member in members {
                            self.labels[member as usize].store(label_of(members[0]), Relaxed);
                        }
                    })?;
                }
            }
            Ok(())
        })
    }

    fn cycle_among(&self, members: &NodeSet, fairness: Fairness) -> Result<Option<Vec<CycleStep>>, Stopped> {
        let components = Components { graph: self.graph, members, labels: &self.labels };
        let processes = match fairness {
            Fairness::None => 0,
            Fairness::Weak { processes } => processes,
        };
        components.keep_fair(self.workers, processes, &self.scratch)?;
        let Some(start) = components.lowest_accepting_on_cycle(self.workers)? else { return Ok(None) };
        lasso::cycle_through(start, &components, self.workers, processes, &self.scratch).map(Some)
    }
}
