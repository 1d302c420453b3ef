//! Joins a transition to those that must follow it at once, and drops the locations in between.

use crate::analysis::observed_processes;
use crate::expression::Rewriter;
use crate::{Expr, Location, LocationId, Model, Node, Process, ProcessId, Statement, Transition};

/// How many nodes a transition may gain by copying code that others reach too.
const COPY_BUDGET: usize = 24;

/// Says for each process which of its locations remain.
pub fn fuse_atomic_steps(model: &mut Model) -> Vec<Vec<bool>> {
    let observed = observed_processes(model);
    for (process, observed) in model.processes.iter_mut().zip(observed) {
        if !observed && !timeout_outlives_guard(process) {
            fuse(process);
        }
    }
    drop_unreachable(model)
}

/// If so, the boundaries between steps matter, because `Timeout` turns false at them.
fn timeout_outlives_guard(process: &Process) -> bool {
    let mut found = false;
    let mut look = |node| found |= matches!(node, Node::Expr(Expr::Timeout));
    for location in &process.locations {
        for transition in &location.transitions {
            Statement::visit_all(&transition.effect, &mut look);
            if location.inside_step {
                transition.guard.visit(&mut look);
            }
        }
    }
    found
}

fn fuse(process: &mut Process) {
    let gated = process.is_gated();
    let mut entries = vec![0; process.locations.len()];
    process.transitions().for_each(|transition| entries[transition.target.index()] += 1);
    if let Some(start) = entries.get_mut(Process::START.index()) {
        *start += 1;
    }
    let original = process.locations.clone();
    walk(process, |location| {
        for transition in &mut location.transitions {
            let (mut budget, mut shared) = (COPY_BUDGET, false);
            while transition.exclusive
                && let Some(next) = forced(&original[transition.target], gated)
            {
                shared |= entries[transition.target.index()] > 1;
                if shared {
                    let mut size = 1;
                    next.visit(&mut |_| size += 1);
                    let Some(left) = budget.checked_sub(size) else { break };
                    budget = left;
                }
                transition.steps.extend(&next.steps);
                transition.effect.extend(next.effect.iter().cloned());
                (transition.target, transition.exclusive) = (next.target, next.exclusive);
            }
        }
    });
}

/// The transition that is always taken from a location.
fn forced(location: &Location, gated: bool) -> Option<&Transition> {
    match &location.transitions[..] {
        [only] if only.is_unguarded() && (location.inside_step || !gated) => Some(only),
        _ => None,
    }
}

/// Visits the locations that the start leads to, following the transitions as `visit` leaves them.
fn walk(process: &mut Process, mut visit: impl FnMut(&mut Location)) -> Vec<bool> {
    let mut reached = vec![false; process.locations.len()];
    let mut waiting = vec![LocationId::ABSENT, Process::START];
    while let Some(id) = waiting.pop() {
        if id.index() < reached.len() && !std::mem::replace(&mut reached[id.index()], true) {
            visit(&mut process.locations[id]);
            waiting.extend(process.locations[id].transitions.iter().map(|transition| transition.target));
        }
    }
    reached
}

fn drop_unreachable(model: &mut Model) -> Vec<Vec<bool>> {
    struct Renumber(Vec<Vec<Option<LocationId>>>);

    impl Rewriter for Renumber {
        fn expression(&mut self, expression: &mut Expr) {
            if let Expr::At(ProcessId(process), location) = *expression {
                let renamed = self.0[process as usize][location.index()];
                *expression = renamed.map_or(Expr::FALSE, |location| Expr::At(ProcessId(process), location));
            }
        }
    }

    let mut renumber = Renumber(Vec::new());
    for process in &mut model.processes {
        let reached = walk(process, |_| {});
        let mut numbers = (0..).map(LocationId);
        let names: Vec<_> =
            reached.iter().map(|&reached| if reached { numbers.next() } else { None }).collect();
        let mut keep = reached.iter();
        process.locations.retain(|_| keep.next() == Some(&true));
        for transition in process.locations.iter_mut().flat_map(|location| &mut location.transitions) {
            transition.target = names[transition.target.index()].expect("the walk followed this transition");
        }
        renumber.0.push(names);
    }
    model.rewrite(&mut renumber);
    renumber.0.into_iter().map(|names| names.iter().map(Option::is_some).collect()).collect()
}
