//! Static facts about a model.

mod accesses;
mod cells;
mod conflicts;
mod footprint;
mod liveness;
mod ranges;

pub use cells::Cells;
pub(crate) use conflicts::Conflicts;
pub use footprint::{Footprint, Footprints};
pub use liveness::Liveness;
pub use ranges::{Interval, Ranges};

use crate::{Expr, LocationId, Model, Node};

/// Whether any process looks at where each process is, beyond whether it exists. The location of
/// such a process must be kept up to date even inside an atomic sequence.
pub fn observed_processes(model: &Model) -> Vec<bool> {
    let mut observed = vec![false; model.processes.len()];
    model.visit(&mut |node| match node {
        Node::Expr(Expr::At(process, location)) if *location != LocationId::ABSENT => {
            observed[process.index()] = true
        }
        Node::Expr(Expr::Enabled(process, _)) => observed[process.index()] = true,
        _ => {}
    });
    observed
}

pub fn uses_timeout(model: &Model) -> bool {
    mentions(model, |expression| *expression == Expr::Timeout)
}

/// If so, a step may depend on anything that any guard reads.
pub(crate) fn uses_enabled(model: &Model) -> bool {
    mentions(model, |expression| matches!(expression, Expr::Enabled(..)))
}

fn mentions(model: &Model, is_sought: impl Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    model.visit(&mut |node| found |= matches!(node, Node::Expr(expression) if is_sought(expression)));
    found
}

/// Passes facts along edges, each with its two ends and a label, until nothing changes. `pass`
/// adds to the second fact what follows from the first, and says whether that was news.
pub(crate) fn spread<F, L>(
    facts: &mut [F],
    mut edges: Vec<(usize, usize, L)>,
    pass: impl Fn(&F, &mut F, &L) -> bool,
) {
    edges.sort_by_key(|edge| edge.0);
    // Later locations go first, which suits facts that flow against a process's text.
    let (mut waiting, mut is_waiting) =
        (std::collections::BinaryHeap::from_iter(0..facts.len()), vec![true; facts.len()]);
    while let Some(from) = waiting.pop() {
        is_waiting[from] = false;
        let onward = &edges[edges.partition_point(|edge| edge.0 < from)..];
        for (_, to, label) in onward.iter().take_while(|edge| edge.0 == from) {
            let Ok([known, next]) = facts.get_disjoint_mut([from, *to]) else { continue };
            if pass(known, next, label) && !std::mem::replace(&mut is_waiting[*to], true) {
                waiting.push(*to);
            }
        }
    }
}

/// Makes true every fact to which a path leads from a true one.
pub(crate) fn spread_truth(facts: &mut [bool], edges: impl IntoIterator<Item = (usize, usize)>) {
    let edges = edges.into_iter().map(|(from, to)| (from, to, ())).collect();
    spread(facts, edges, |known, next, ()| *known && !std::mem::replace(next, true));
}

/// For each node, a number that it shares with exactly those on a cycle with it.
pub(crate) fn components(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut graph = petgraph::graph::DiGraph::<(), (), usize>::with_capacity(nodes, 0);
    (0..nodes).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges);
    let mut numbers = vec![0; nodes];
    for (number, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|member| numbers[member.index()] = number);
    }
    numbers
}
