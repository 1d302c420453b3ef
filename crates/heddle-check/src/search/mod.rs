//! Searches the states of one prepared model.

mod atomic;
mod breadth;
mod context;
mod expander;
mod findings;
mod parties;
mod queue;
mod tracer;
mod worker;

use heddle_model::machine::Compiler;
use heddle_model::{FaultId, Layout, Model};

use crate::{Control, Limit, Run, Settings};
use context::Context;

pub fn search(job: &Job) -> Outcome {
    let context = Context::new(job);
    let mut outcome = Outcome {
        end: End::Complete,
        states: 0,
        transitions: 0,
        depth: 0,
        peak_bytes: 0,
        finds: Vec::new(),
        taken: vec![false; job.model.steps.len()],
    };
    if let Err(end) = breadth::search(&context, &mut outcome) {
        outcome.end = end;
    }
    outcome.peak_bytes = context.budget.peak();
    outcome
}

pub struct Job<'a> {
    pub model: &'a Model,
    pub layout: &'a Layout,
    /// For each fault, the question that it settles, or none if it is passed over. The search ends
    /// once every question is settled. A fault of kind `Outgrown` always ends it.
    pub faults: Vec<Option<usize>>,
    /// The question that a deadlock settles.
    pub deadlock: Option<usize>,
    /// An endless atomic sequence settles question 0, and so does what `shape` looks for.
    pub questions: usize,
    pub shape: Option<Shape>,
    pub settings: &'a Settings,
    pub control: &'a Control,
    /// Static, because a search that ends first does not wait for it.
    pub compiler: Option<&'static dyn Compiler>,
}

/// What to look for in the graph of states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A cycle through a state in which some process, or the claim, is at an accepting location.
    AcceptingCycle,
    /// A cycle of states in which no process is at a progress location.
    NonProgressCycle,
    /// A state from which no state can be reached in which the watch reports this fault.
    Trap(FaultId),
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub end: End,
    pub states: u64,
    pub transitions: u64,
    /// Every state within this many steps of the start was expanded.
    pub depth: u64,
    pub peak_bytes: u64,
    /// Each with the question that it settles.
    pub finds: Vec<(usize, Run)>,
    /// For each step, whether a transition that begins with it was taken.
    pub taken: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Complete,
    /// Stopped early, with every question settled.
    Settled,
    Limit(Limit),
    Outgrown(FaultId),
}

impl From<Limit> for End {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}
