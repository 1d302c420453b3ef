//! Builds a short cycle in a component that is known to hold a wanted one.
//!
//! From an accepting node it goes by shortest paths to the nearest thing that some process still
//! needs, and at last back. The shortest fair cycle would be NP-hard to find (Clarke, Grumberg,
//! McMillan and Zhao, 1995).

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHashSet;

use super::index::Edge;
use super::judge::Components;
use super::lowest::{label_of, node_of};
use super::workers::Workers;
use super::{CycleStep, Stopped};

/// `start` has an edge within its component, which is fair to `0..processes`.
pub(super) fn cycle_through(
    start: u32,
    components: &Components,
    workers: &Workers,
    processes: u16,
    parents: &[AtomicU32],
) -> Result<Vec<CycleStep>, Stopped> {
    workers.clear(components.members, parents)?;
    let (root, unmet) = (components.root(start), (0..processes).collect());
    let mut walk = Walk { components, workers, parents, root, unmet, at: start, steps: Vec::new() };
    walk.arrive(start);
    while !walk.unmet.is_empty() {
        let path = walk.shortest_path(|edge| walk.moves_unmet(edge), |node| walk.disables_unmet(node))?;
        walk.follow(&path);
    }
    if walk.at != start || walk.steps.is_empty() {
        let path = walk.shortest_path(|edge| edge.target == start, |_| false)?;
        walk.follow(&path);
    }
    let mut steps = walk.steps;
    let lowest = (0..steps.len()).min_by_key(|&position| steps[position].node).unwrap_or(0);
    steps.rotate_left(lowest);
    Ok(steps)
}

struct Walk<'a> {
    components: &'a Components<'a>,
    workers: &'a Workers<'a>,
    /// Zero for every member between searches.
    parents: &'a [AtomicU32],
    root: u32,
    /// The processes that have neither moved nor been disabled so far.
    unmet: FxHashSet<u16>,
    at: u32,
    steps: Vec<CycleStep>,
}

impl Walk<'_> {
    fn moves_unmet(&self, edge: Edge) -> bool {
        edge.mover.is_some_and(|mover| self.unmet.contains(&mover))
    }

    fn enabled(&self, node: u32) -> impl Iterator<Item = u16> {
        self.components.graph.edges(node).filter(|edge| edge.initiates).filter_map(|edge| edge.mover)
    }

    fn disables_unmet(&self, node: u32) -> bool {
        self.unmet.iter().any(|&process| self.enabled(node).all(|enabled| enabled != process))
    }

    fn arrive(&mut self, node: u32) {
        self.at = node;
        self.unmet = self.enabled(node).filter(|process| self.unmet.contains(process)).collect();
    }

    /// Goes through the nodes of `path`, by edges that move a process in need wherever it can.
    fn follow(&mut self, path: &[u32]) {
        for &next in path {
            let parallel = self.components.graph.edges(self.at).filter(|edge| edge.target == next);
            let edge = parallel.min_by_key(|&edge| !self.moves_unmet(edge)).expect("a path follows edges");
            self.steps.push(CycleStep { node: self.at, mover: edge.mover });
            if let Some(mover) = edge.mover {
                self.unmet.remove(&mover);
            }
            self.arrive(next);
        }
    }

    /// The nodes after the present one, on a shortest path that ends with a wanted edge or node.
    fn shortest_path(
        &self,
        wanted_edge: impl Fn(Edge) -> bool,
        wanted_node: impl Fn(u32) -> bool,
    ) -> Result<Vec<u32>, Stopped> {
        let (graph, parents) = (self.components.graph, self.parents);
        let mut queue = vec![self.at];
        parents[self.at as usize].store(label_of(self.at), Relaxed);
        let mut head = 0_usize;
        let (mut node, last) = 'search: loop {
            if head.is_multiple_of(1024) {
                self.workers.check()?;
            }
            graph.prefetch_ahead(&queue[head..]);
            let node = *queue.get(head).expect("the component was judged to hold what is wanted");
            head += 1;
            for edge in graph.edges(node).filter(|edge| self.components.holds(self.root, edge.target)) {
                let parent = &parents[edge.target as usize];
                let is_new = parent.load(Relaxed) == 0;
                if wanted_edge(edge) || is_new && wanted_node(edge.target) {
                    break 'search (node, edge.target);
                }
                if is_new {
                    parent.store(label_of(node), Relaxed);
                    queue.push(edge.target);
                }
            }
        };
        let mut path = vec![last];
        while node != self.at {
            path.push(node);
            node = node_of(parents[node as usize].load(Relaxed));
        }
        path.reverse();
        queue.iter().for_each(|&seen| parents[seen as usize].store(0, Relaxed));
        Ok(path)
    }
}
