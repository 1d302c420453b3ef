//! Finds cycles and traps in a graph that a breadth-first search has recorded.
//!
//! Depth-first search spends its time waiting for memory, and does not divide among threads. So the
//! analyses work in passes over the nodes that do neither, and give Tarjan's algorithm only what
//! those leave. The passes are fast when most edges lead to higher ids, as they do after a
//! breadth-first search, and right under any numbering.

mod components;
mod flat;
mod index;
mod judge;
mod lasso;
mod lowest;
mod memory;
mod record;
mod set;
mod tarjan;
#[cfg(test)]
mod tests;
mod trap;
mod workers;

use index::Graph;
pub use record::GraphPart;
use workers::Workers;

/// Why an analysis ended with nothing known about the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stopped {
    #[error("the analysis was cancelled")]
    Cancelled,
    #[error("the system refused memory for the analysis")]
    OutOfMemory,
}

/// Which cycles count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fairness {
    /// Every cycle.
    None,
    /// Those on which each of the processes `0..processes` moves, or is disabled at some node.
    /// A process is disabled at a node if it initiates none of the node's edges.
    Weak { processes: u16 },
}

/// One edge of a cycle. It leads to the node of the next step, and from the last step to the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CycleStep {
    pub node: u32,
    /// The mover of the edge to take; `None` if it has none, or its part keeps no movers.
    pub mover: Option<u16>,
}

/// A bound on the memory that an analysis needs beside the parts and its answer, if every recorded
/// node has an id below `ids`.
pub fn analysis_bytes(ids: usize) -> usize {
    // An id costs 8 bytes of index, 4 of label, 4 of scratch and 2 bits of sets. The queues and
    // stacks, of which one kind is in use at a time, hold at most 12 bytes for it.
    ids.saturating_mul(29).saturating_add(1 << 20)
}

/// Finds a short, fair cycle through an accepting node. It starts at its lowest node.
///
/// `cancel` is called often, from every thread.
///
/// # Panics
/// If fairness is asked of parts that keep no movers.
pub fn find_cycle(
    parts: &[GraphPart],
    threads: usize,
    cancel: &(dyn Fn() -> bool + Sync),
    fairness: Fairness,
) -> Result<Option<Vec<CycleStep>>, Stopped> {
    assert!(
        fairness == Fairness::None || parts.iter().all(GraphPart::keeps_movers),
        "fairness cannot be judged without movers"
    );
    let workers = Workers::new(threads, cancel);
    components::find_cycle(&Graph::new(parts, &workers)?, &workers, fairness)
}

/// Finds the lowest recorded node that can reach neither an accepting node nor an unrecorded one.
///
/// `cancel` is called often, from every thread.
pub fn find_trap(
    parts: &[GraphPart],
    threads: usize,
    cancel: &(dyn Fn() -> bool + Sync),
) -> Result<Option<u32>, Stopped> {
    let workers = Workers::new(threads, cancel);
    trap::find_trap(&Graph::new(parts, &workers)?, &workers)
}
