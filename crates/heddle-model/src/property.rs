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
    /// Holds on every run. It holds for no good reason if one of its `premises` is never true.
    Formula { formula: Formula, atoms: Vec<Expr>, premises: Vec<(Expr, SiteId)> },
    /// This claim accepts no run. `start` brings it into being.
    Claim { process: ProcessId, start: Vec<Statement> },
    /// Some state satisfies the condition.
    Reachable(Expr),
    /// From every state, one that satisfies the condition can be reached.
    AlwaysReachable(Expr),
}
