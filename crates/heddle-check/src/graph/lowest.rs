//! Gives each node the lowest label that it can reach.
//!
//! A sweep from high ids to low ones carries labels back along whole paths of rising edges. Between
//! sweeps each node takes the label of the node that its label names, which joins such paths as the
//! pointer jumping of Shiloach and Vishkin (1982) does. A node writes only its own label, so nothing
//! needs a locked instruction or a reversed edge.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use super::Stopped;
use super::flat::FlatEdges;
use super::index::Graph;
use super::memory::prefetch;
use super::set::NodeSet;
use super::workers::{Order, Workers};

/// The label that stands for `node`. Zero stands for no node, and is lower than all.
pub(super) fn label_of(node: u32) -> u32 {
    node + 1
}

/// The node that a label above zero stands for.
pub(super) fn node_of(label: u32) -> u32 {
    label - 1
}

/// Lowers the label of each node in `live` to the lowest among its targets, until none changes.
/// Targets beyond `labels` have the label `beyond`, and no label is below `floor`.
///
/// Returns whether the labels settled within the sweeps allowed. Either way, if each label in `live`
/// was zero or that of a node which its owner can reach, it still is.
pub(super) fn lower_labels(
    graph: &Graph,
    workers: &Workers,
    live: &NodeSet,
    labels: &[AtomicU32],
    beyond: u32,
    floor: u32,
) -> Result<bool, Stopped> {
    let label = |node: u32| labels.get(node as usize).map_or(beyond, |label| label.load(Relaxed));
    for sweep in 0..workers.sweeps {
        // Where the graph is narrow, a block depends on the one that another thread is still in, and
        // a label advances only a few blocks a sweep. One thread carries it all the way.
        let sweepers = if sweep % 4 == 3 { workers.alone() } else { *workers };
        let changed = AtomicBool::new(false);
        sweepers.sweep(graph.ids(), live, Order::Descending, |nodes, edges| {
            nodes.retain(|&node| label(node) != floor);
            edges.gather(graph, nodes);
            if pull_labels(edges, labels, beyond) {
                changed.store(true, Relaxed);
            }
        })?;
        if !changed.into_inner() {
            return Ok(true);
        }
        workers.sweep(graph.ids(), live, Order::Ascending, |nodes, _| {
            for &node in &*nodes {
                let old = label(node);
                if old != floor {
                    labels[node as usize].store(label(node_of(old)), Relaxed);
                }
            }
        })?;
    }
    Ok(false)
}

/// Lowers the label of each edge's source to that of its target, and says whether any changed.
fn pull_labels(edges: &FlatEdges, labels: &[AtomicU32], beyond: u32) -> bool {
    let (sources, targets) = (edges.sources(), edges.targets());
    targets.iter().for_each(|&target| prefetch(labels, target as usize));
    let mut lowered = false;
    for edge in 0..targets.len() {
        let own = &labels[sources[edge] as usize];
        let old = own.load(Relaxed);
        let offered = labels.get(targets[edge] as usize).map_or(beyond, |label| label.load(Relaxed));
        if offered < old {
            own.store(offered, Relaxed);
            lowered = true;
        }
    }
    lowered
}
