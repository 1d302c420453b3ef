//! One search for some goals, from the model as it was written to the reports.

use std::time::Instant;

use heddle_model::analysis::Ranges;
use heddle_model::machine::Compiler;
use heddle_model::stubborn::Chooser;
use heddle_model::transform;
use heddle_model::{Fault, FaultId, FaultKind, Layout, Model, Node, PropertyKind, Statement};

use crate::check::CheckError;
use crate::coverage::unreached;
use crate::observe::{Observed, observe};
use crate::search::{End, Job, Outcome, Reduction, Shape, search};
use crate::story::Narrator;
use crate::{Control, Ending, Goal, Report, Settings, Verdict, Violation, ViolationKind};

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub settings: &'a Settings,
    pub control: &'a Control,
    pub compiler: Option<&'static dyn Compiler>,
}

pub enum Findings {
    /// The search stops at its first find, so that a verdict never waits for other goals. Those
    /// that have no report here need another search.
    Decided(Vec<Report>),
    Outgrown(FaultId),
}

impl Attempt<'_> {
    pub fn run<E>(self, model: &Model, goals: &[Goal], start: Instant) -> Result<Findings, CheckError<E>> {
        let mut observed = observe(model, goals, self.settings.fair)
            .map_err(|_| CheckError::Formula(goals[0].name(model)))?;
        let (mut searched, mut outcome) = self.search(&observed, goals, true);
        // A step that ends in an error leads nowhere, so a reduction that took only that step has
        // lost what the other processes would have done.
        let goes_on = self.settings.keep_going || goals.iter().all(|&goal| wants_witness(model, goal));
        if goes_on
            && outcome
                .finds
                .iter()
                .any(|run| kind(&observed.model, run.ending) == ViolationKind::RuntimeError)
        {
            observed.observer.counts_steps = true;
            if self.settings.reduce || !self.settings.keep_going {
                let errors = std::mem::take(&mut outcome.finds);
                (searched, outcome) = self.search(&observed, goals, false);
                // An error in a condition may be why it was never true.
                if outcome.finds.is_empty() && outcome.end == End::Complete {
                    outcome.finds = errors;
                }
            }
        }
        if let End::Outgrown(fault) = outcome.end {
            return Ok(Findings::Outgrown(fault));
        }
        let narrator = (!outcome.finds.is_empty()).then(|| Narrator::new(&observed.model));
        let mut finds = Vec::new();
        for (narrator, run) in narrator.iter().cycle().zip(&outcome.finds) {
            finds.push((
                run.ending,
                Violation {
                    kind: kind(&observed.model, run.ending),
                    story: narrator.replay(&narrator.trim(run))?,
                },
            ));
        }
        let reports = goals.iter().filter_map(|&goal| {
            let own = finds.iter().filter(|(ending, _)| self.concerns(&observed.model, goal, *ending));
            let mut report =
                report(model, goal, own.map(|(_, violation)| violation.clone()).collect(), &outcome, start)?;
            if goal == Goal::Safety && outcome.end == End::Complete {
                report.unreached = unreached(model, &searched, &outcome.taken);
            }
            Some(report)
        });
        Ok(Findings::Decided(reports.collect()))
    }

    /// Unless `strict`, a run-time error is reported only if it makes some goal fail.
    fn search(self, observed: &Observed, goals: &[Goal], strict: bool) -> (Model, Outcome) {
        let mut model = observed.model.clone();
        let seeks_witnesses = goals.iter().all(|&goal| wants_witness(&model, goal));
        let matters = |(id, fault): (FaultId, &Fault)| match fault.kind {
            FaultKind::Runtime if strict || seeks_witnesses => strict,
            FaultKind::Assertion if !self.settings.assertions => false,
            _ => goals.iter().any(|&goal| self.concerns(&model, goal, Ending::Fault(id))),
        };
        let faults: Vec<bool> = FaultId::each(&model.faults).map(matters).collect();
        let (observer, is_goal) = (observed.observer, |fault| observed.shape == Some(Shape::Trap(fault)));
        let mut outlooks = None;
        if self.settings.reduce {
            outlooks =
                transform::reduce(&mut model, observer, |fault| faults[fault.index()] || is_goal(fault));
        } else {
            transform::prepare(&mut model);
        }
        let layout = Layout::new(&model, &Ranges::inferred(&model));
        let chooser = outlooks.map(|outlooks| Chooser::new(&model, &outlooks, &layout));
        let may_branch = !(observer.cycles || observer.branching);
        let Self { settings, control, compiler } = self;
        let outcome = search(&Job {
            model: &model,
            layout: &layout,
            faults,
            deadlocks: settings.deadlocks && goals.contains(&Goal::Safety),
            endless_atomics: strict || !seeks_witnesses,
            shape: observed.shape,
            reduction: chooser.as_ref().map(|chooser| Reduction { chooser, may_branch }),
            settings,
            control,
            compiler,
        });
        (model, outcome)
    }

    /// Whether a run that ends so decides the goal. What follows a run-time error is unknown, so no
    /// property of all runs holds in a model that has one.
    fn concerns(self, model: &Model, goal: Goal, ending: Ending) -> bool {
        let fault = match ending {
            Ending::Fault(fault) => &model.faults[fault],
            Ending::Deadlock => return goal == Goal::Safety,
            Ending::EndlessAtomic(_) => return !wants_witness(model, goal),
            Ending::Cycle(_) | Ending::Trap => return true,
        };
        let property = model.properties.iter().position(|property| property.site == fault.site);
        match fault.kind {
            FaultKind::Assertion | FaultKind::Trace => {
                goal == Goal::Safety || self.settings.assertions_under_claims && claim_assigns(model)
            }
            FaultKind::Runtime => {
                property.map_or(!wants_witness(model, goal), |index| goal == Goal::Stated(index))
            }
            FaultKind::Claim => true,
            FaultKind::Watch(index) => {
                goal == Goal::Stated(index)
                    && !matches!(model.properties[index].kind, PropertyKind::AlwaysReachable(_))
            }
            FaultKind::Outgrown => false,
        }
    }
}

fn wants_witness(model: &Model, goal: Goal) -> bool {
    matches!(goal, Goal::Stated(index) if matches!(model.properties[index].kind, PropertyKind::Reachable(_)))
}

/// If so, the system has other runs beside the claim than it has alone.
fn claim_assigns(model: &Model) -> bool {
    let mut assigns = false;
    for transition in model.claim.iter().flat_map(|&claim| model.processes[claim].transitions()) {
        transition.visit(&mut |node| assigns |= matches!(node, Node::Statement(Statement::Store(..))));
    }
    assigns
}

pub fn kind(model: &Model, ending: Ending) -> ViolationKind {
    match ending {
        Ending::Fault(fault) => match model.faults[fault].kind {
            FaultKind::Assertion | FaultKind::Trace => ViolationKind::Assertion,
            FaultKind::Runtime | FaultKind::Outgrown => ViolationKind::RuntimeError,
            FaultKind::Claim | FaultKind::Watch(_) => ViolationKind::Claim,
        },
        Ending::Deadlock => ViolationKind::Deadlock,
        Ending::Cycle(_) => ViolationKind::Cycle,
        Ending::EndlessAtomic(_) => ViolationKind::RuntimeError,
        Ending::Trap => ViolationKind::Claim,
    }
}

/// Gives nothing if the search ended for another goal's sake.
fn report(
    model: &Model,
    goal: Goal,
    mut violations: Vec<Violation>,
    outcome: &Outcome,
    start: Instant,
) -> Option<Report> {
    let witnessed = violations
        .iter()
        .position(|violation| violation.kind == ViolationKind::Claim)
        .filter(|_| wants_witness(model, goal));
    let witness = witnessed.map(|position| std::mem::take(&mut violations).swap_remove(position));
    let limit = match outcome.end {
        End::Limit(limit) => Some(limit),
        _ => None,
    };
    let verdict = match limit {
        _ if witness.is_some() => Verdict::Pass,
        _ if !violations.is_empty() => Verdict::Fail,
        Some(limit) => Verdict::Inconclusive(limit),
        None if outcome.end != End::Complete => return None,
        None if wants_witness(model, goal) => Verdict::Fail,
        None => Verdict::Pass,
    };
    let &Outcome { states, transitions, depth, peak_bytes, .. } = outcome;
    let (name, elapsed, unreached, remarks) = (goal.name(model), start.elapsed(), Vec::new(), Vec::new());
    Some(Report {
        goal,
        name,
        verdict,
        limit,
        states,
        transitions,
        depth,
        peak_bytes,
        elapsed,
        violations,
        witness,
        unreached,
        remarks,
    })
}
