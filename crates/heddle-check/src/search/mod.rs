//! Searches the states of one prepared model.

mod ample;
mod atomic;
mod breadth;
mod context;
mod dive;
mod expander;
mod findings;
mod lens;
mod lossy;
mod parties;
mod queue;
mod recorder;
pub mod scenarios;
mod scouts;
mod set_cache;
mod shorten;
mod sieve;
#[cfg(test)]
mod tests;
mod tracer;
mod worker;

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use heddle_model::machine::Compiler;
use heddle_model::{FaultId, Layout, Model};

use crate::store::lock;
use crate::{Control, Limit, Run, Settings};
pub use ample::Reduction;
use breadth::Breadth;
use context::{Context, Thresholds};
use expander::Expander;
use findings::{Findings, Place};

pub fn search(job: &Job) -> Outcome {
    let context = Context::new(job, if job.settings.eager { Thresholds::EAGER } else { Thresholds::USUAL });
    if job.settings.eager {
        context.wait_for_compiler();
    }
    let outcome = search_in(&context);
    if context.rambled.load(Ordering::Relaxed) {
        return search(&Job { reduction: None, ..job.clone() });
    }
    outcome
}

fn search_in<'a>(context: &'a Context<'a>) -> Outcome {
    let job = context.job;
    job.control.transitions.store(0, Ordering::Relaxed);
    let findings = Mutex::new(Findings::new(job));
    let mut outcome = Outcome {
        end: End::Complete,
        states: 0,
        transitions: 0,
        depth: 0,
        peak_bytes: 0,
        finds: Vec::new(),
        taken: vec![false; job.model.steps.len()],
    };
    let mut breadth = None;
    let result = set_up(context, &mut lock(&findings));
    let result = result.and_then(|initial| match (initial, job.settings.lossy) {
        (None, _) => Ok(()),
        (Some(initial), Some(lossy)) => Err(lossy::search(context, lossy, &initial, &findings, &mut outcome)),
        (Some(initial), None) => {
            breadth.insert(Breadth::new(context, &initial, &findings)?).run(&mut outcome)
        }
    });
    outcome.end = result.err().unwrap_or(End::Complete);
    if !matches!(outcome.end, End::Outgrown(_)) {
        let path_to = |id| breadth.as_ref().expect("only the exact search stores states").path_to(id);
        for traced in tracer::trace_all(context, std::mem::take(&mut lock(&findings).finds), path_to) {
            match traced {
                Ok(find) => outcome.finds.push(find),
                // A find is lost, so the search must not look as if it had passed.
                Err(limit) => outcome.end = limit.into(),
            }
        }
    }
    outcome.peak_bytes = context.budget.peak();
    outcome
}

/// The initial state, which is missing if the set-up ends in a fault.
fn set_up<'a>(context: &'a Context<'a>, findings: &mut Findings) -> Result<Option<Vec<u64>>, End> {
    let mut expander = Expander::new(context);
    let initial = expander.initial()?;
    expander.runner.events.drain(..).for_each(|event| _ = findings.report(event, None, || Place::Setup));
    findings.go_on()?;
    if let Some(initial) = &initial {
        context
            .seeks_groups
            .store(context.job.settings.eager || ample::groups_pay(context, initial)?, Ordering::Relaxed);
    }
    Ok(initial)
}

#[derive(Clone)]
pub struct Job<'a> {
    pub model: &'a Model,
    pub layout: &'a Layout,
    /// For each fault, whether it is wanted or passed over. Unless it is to keep going, the search
    /// ends at the first thing that is wanted. A fault of kind `Outgrown` always ends it.
    pub faults: Vec<bool>,
    pub deadlocks: bool,
    pub endless_atomics: bool,
    pub shape: Option<Shape>,
    pub reduction: Option<Reduction<'a>>,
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
    pub finds: Vec<Run>,
    /// For each step, whether a transition that begins with it was taken.
    pub taken: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Complete,
    /// Stopped early, at a find.
    Settled,
    Limit(Limit),
    Outgrown(FaultId),
}

impl From<Limit> for End {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}
