//! Static facts about a model.

mod cells;
mod liveness;
mod ranges;

pub use cells::{Cells, Footprint};
pub use liveness::live_cells;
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
    let mut found = false;
    model.visit(&mut |node| found |= matches!(node, Node::Expr(Expr::Timeout)));
    found
}
