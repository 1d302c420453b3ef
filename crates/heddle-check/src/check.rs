//! Decides goals: which share a search, when to search again, and what to remark on.

use std::time::{Duration, Instant};

use heddle_model::machine::Compiler;
use heddle_model::{Model, ModelSource, Property, PropertyKind};

use crate::attempt::{Attempt, Findings};
use crate::observe::sought;
use crate::story::{Conclusion, Readiness, ReplayError};
use crate::{Control, Goal, Remark, Report, Settings, Verdict};

/// To throw away a search that has run for longer than this is costly.
const CHEAP: Duration = Duration::from_millis(200);
/// A search for a remark may take this long, or twice as long as the verdict did.
const REMARK_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum CheckError<E> {
    #[error("the model could not be rebuilt for more processes")]
    Source(E),
    #[error("the formula of `{0}` is too large to translate into an automaton")]
    Formula(String),
    #[error("a counterexample did not replay, which is a bug in Heddle: {0}")]
    Replay(#[from] ReplayError),
}

/// Calls `each` as soon as a goal is decided. All the goals that need only single states share
/// their searches.
pub fn check<S: ModelSource>(
    source: &mut S,
    goals: &[Goal],
    settings: &Settings,
    control: &Control,
    compiler: Option<&'static dyn Compiler>,
    each: &mut dyn FnMut(Report),
) -> Result<(), CheckError<S::Error>> {
    let attempt = Attempt { settings, control, compiler };
    let is_shared = |model: &Model, goal: Goal| goal == Goal::Safety || sought(model, goal).is_some();
    let mut open = goals.to_vec();
    while let Some(&first) = open.first() {
        let shares = |goal: &Goal| {
            *goal == first || is_shared(source.model(), first) && is_shared(source.model(), *goal)
        };
        let group: Vec<Goal> = open.iter().copied().filter(shares).collect();
        for mut report in decide(source, &group, attempt)? {
            open.retain(|goal| *goal != report.goal);
            match report.verdict {
                Verdict::Pass => remark_on_premises(source.model(), &mut report, attempt)?,
                Verdict::Fail => remark_on_fairness(source.model(), &mut report, attempt)?,
                Verdict::Inconclusive(_) => {}
            }
            each(report);
        }
    }
    Ok(())
}

/// Decides at least one of the goals.
fn decide<S: ModelSource>(
    source: &mut S,
    goals: &[Goal],
    attempt: Attempt,
) -> Result<Vec<Report>, CheckError<S::Error>> {
    let start = Instant::now();
    loop {
        match attempt.run(source.model(), goals, start)? {
            Findings::Decided(reports) => return Ok(reports),
            Findings::Outgrown(fault) => {
                source.widen(fault, start.elapsed() > CHEAP).map_err(CheckError::Source)?
            }
        }
    }
}

/// Decides one more goal if that is quick, because a remark must not hold up the verdict.
fn aside<E>(
    model: &Model,
    goal: Goal,
    fair: bool,
    after: &Report,
    attempt: Attempt,
) -> Result<Option<Report>, CheckError<E>> {
    let start = Instant::now();
    let deadline =
        attempt.settings.deadline.into_iter().chain([start + REMARK_TIME.max(2 * after.elapsed)]).min();
    let settings = &Settings { deadline, fair, keep_going: false, ..attempt.settings.clone() };
    Ok(match (Attempt { settings, ..attempt }).run(model, &[goal], start)? {
        Findings::Decided(mut reports) => reports.pop(),
        Findings::Outgrown(_) => None,
    })
}

fn remark_on_premises<E>(model: &Model, report: &mut Report, attempt: Attempt) -> Result<(), CheckError<E>> {
    let Goal::Stated(index) = report.goal else { return Ok(()) };
    let PropertyKind::Formula { premises, .. } = &model.properties[index].kind else { return Ok(()) };
    for (premise, site) in premises {
        let question =
            Property { name: String::new(), site: *site, kind: PropertyKind::Reachable(premise.clone()) };
        let asked = Model { properties: vec![question], ..model.clone() };
        if aside(&asked, Goal::Stated(0), false, report, attempt)?
            .is_some_and(|answer| answer.verdict == Verdict::Fail && answer.violations.is_empty())
        {
            report.remarks.push(Remark::Vacuous(model.sites[*site].clone()));
        }
    }
    Ok(())
}

/// If the cycle that was found is unfair, looks for a fair one to show in its place.
fn remark_on_fairness<E>(model: &Model, report: &mut Report, attempt: Attempt) -> Result<(), CheckError<E>> {
    let is_unfair = |violation: &crate::Violation| {
        matches!(&violation.story.conclusion, Conclusion::Cycle { starving, .. }
            if starving.iter().any(|process| process.readiness == Readiness::Throughout))
    };
    if attempt.settings.fair || report.violations.is_empty() || !report.violations.iter().all(is_unfair) {
        return Ok(());
    }
    match aside(model, report.goal, true, report, attempt)? {
        Some(Report { verdict: Verdict::Pass, .. }) => report.remarks.push(Remark::HoldsIfFair),
        Some(Report { verdict: Verdict::Fail, violations, .. }) => report.violations = violations,
        _ => {}
    }
    Ok(())
}
