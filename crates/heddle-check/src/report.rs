//! What a check answers.

use std::time::Duration;

use heddle_model::Site;

use crate::Goal;
use crate::story::Story;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive(Limit),
}

/// Why a search that found nothing does not prove anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Memory,
    Time,
    Interrupted,
    /// There are more states than a store can number.
    States,
    /// The search was lossy, and is estimated to have seen this many millionths of the states.
    Lossy {
        coverage: u32,
    },
}

#[derive(Clone, Debug)]
pub struct Report {
    pub goal: Goal,
    pub name: String,
    pub verdict: Verdict,
    /// What cut the search short, if anything but its findings did.
    pub limit: Option<Limit>,
    pub states: u64,
    pub transitions: u64,
    /// Every state within this many steps of the start was searched.
    pub depth: u64,
    pub peak_bytes: u64,
    pub elapsed: Duration,
    pub violations: Vec<Violation>,
    /// For a condition that should be reachable, a run that reaches it.
    pub witness: Option<Violation>,
    /// After a complete search for safety, each statement that never runs, with its process's name.
    pub unreached: Vec<(String, Site)>,
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub kind: ViolationKind,
    pub story: Story,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    Assertion,
    Deadlock,
    RuntimeError,
    Claim,
    Cycle,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// Every violation needs a cycle that is unfair to some process.
    HoldsIfFair,
    /// The property holds, but this premise never occurs.
    Vacuous(Site),
}
