//! What a model states about itself, beyond its assertions.

use heddle_logic::Formula;

use crate::{Expr, ProcessId, SiteId, Statement};

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    /// Where it is stated. The site's text is the formula or condition.
    pub site: SiteId,
    pub kind: PropertyKind,
}

#[derive(Clone, Debug)]
pub enum PropertyKind {
    /// Holds on every run. Each atom is a condition, with its place in the source.
    Formula { formula: Formula, atoms: Vec<(Expr, SiteId)> },
    /// This claim accepts no run. `start` brings it into being.
    Claim { process: ProcessId, start: Vec<Statement> },
    /// Some state satisfies the condition.
    Reachable(Expr),
    /// From every state, one that satisfies the condition can be reached.
    AlwaysReachable(Expr),
}
