//! The verifier's search: it asks what Spin would be asked, and writes the trails.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use heddle_check::search::scenarios::{Tally, Wanted, scenarios};
use heddle_check::story::recording::Origin;
use heddle_check::{CheckError, Control, Goal, Limit, Remark, Report, Settings, Violation, check, goals};
use heddle_model::{Model, ModelSource, PropertyKind};
use heddle_promela::Program;
use heddle_promela::syntax::{Diagnostic, harmless};

use crate::bundle::Bundle;
use crate::flags::Pan;
use crate::output::{Output, Problem, warn};
use crate::summary::{self, Summary};
use crate::trail::{self, TrailName};
use crate::{Exit, Host};

/// Numbers, prints and saves errors.
struct Errors<'a> {
    bundle: &'a Bundle,
    flags: &'a Pan,
    output: &'a mut Output,
    previous: String,
    unsaved: Option<Problem>,
}

pub fn run(
    bundle: &Bundle,
    mut program: Program,
    flags: &Pan,
    host: &Host,
    output: &mut Output,
) -> Result<Exit, Problem> {
    let (start, control) = (Instant::now(), Control::default());
    (host.catch_interrupts)(&control).map_err(|error| Problem::file("catch", "Ctrl-C", error))?;
    let property = property(program.model(), bundle, flags)?;
    let settings = settings(flags, property, start);
    if let Some(Goal::Stated(index)) = property {
        summary::claim_in_force(program.model(), index, output);
    }
    output.flush();
    // A `never` claim counts the processes' accept labels, but a formula does not.
    let is_formula =
        |index: usize| matches!(program.model().properties[index].kind, PropertyKind::Formula { .. });
    let accepts = flags.acceptance
        && program.model().marks().accepting
        && matches!(property, Some(Goal::Stated(index)) if is_formula(index));
    let goals: Vec<Goal> =
        property.into_iter().chain(accepts.then_some(Goal::Acceptance)).chain([Goal::Safety]).collect();
    let mut errors = Errors { bundle, flags, output, previous: String::new(), unsaved: None };
    let tally =
        search(&mut program, &goals, &settings, &control, host, &mut errors).map_err(
            |error| match error {
                CheckError::Source(diagnostic) => Problem::in_sources(program.sources(), &[diagnostic]),
                other => Problem::new(other.to_string()),
            },
        )?;
    let unsaved = errors.unsaved;
    Summary { model: program.model(), flags, settings: &settings, property, tally: &tally }
        .print(start.elapsed(), output);
    unsaved.map_or(Ok(if tally.limit.is_some() { Exit::Incomplete } else { Exit::Done }), Err)
}

/// What is checked besides safety.
fn property(model: &Model, bundle: &Bundle, flags: &Pan) -> Result<Option<Goal>, Problem> {
    let names: Vec<&str> = model.properties.iter().map(|property| property.name.as_str()).collect();
    if flags.non_progress {
        return match flags.acceptance {
            true => Err(Problem::new("`-a` and `-l` cannot be combined: run the verifier once with each")),
            false => Ok(Some(Goal::Progress)),
        };
    }
    let claim = match &flags.claim {
        _ if flags.no_claim => None,
        Some(wanted) => match names.iter().position(|name| name == wanted) {
            Some(index) => Some(index),
            None if names.len() > 1 => {
                return Err(Problem::new(format!(
                    "there is no claim `{wanted}`: the model has {}",
                    names.join(", ")
                )));
            }
            // Spin reads the name only if there is a choice, and Makefiles have come to rely on that.
            None => {
                warn(format!("there is no claim `{wanted}`, so the name is ignored"));
                (!names.is_empty()).then_some(0)
            }
        },
        None if bundle.has_added_claim => names.len().checked_sub(1),
        None => {
            if let [first, others @ ..] = &names[..]
                && !others.is_empty()
            {
                warn(format!(
                    "only `{first}` is checked; `-N NAME` chooses another of: {}",
                    others.join(", ")
                ));
            }
            (!names.is_empty()).then_some(0)
        }
    };
    let accepts = goals(model).contains(&Goal::Acceptance);
    if accepts && claim.is_none() && !flags.acceptance {
        warn("the model's accept labels are checked only with `-a`");
    }
    Ok(claim.map(Goal::Stated).or((accepts && flags.acceptance).then_some(Goal::Acceptance)))
}

fn settings(flags: &Pan, property: Option<Goal>, start: Instant) -> Settings {
    let machine = Settings::for_this_machine();
    let time = flags.minutes.filter(|&minutes| minutes > 0).map(|minutes| minutes.saturating_mul(60));
    Settings {
        memory: flags.megabytes.map_or(u64::MAX, |size| size.saturating_mul(1 << 20)).min(machine.memory),
        deadline: time.and_then(|seconds| start.checked_add(Duration::from_secs(seconds))),
        reduce: !flags.no_reduction,
        // Without a property, the errors after the first are the business of another search.
        keep_going: flags.last_error != Some(1) && property.is_some(),
        fair: flags.fair,
        deadlocks: !flags.ignores_deadlocks && matches!(property, None | Some(Goal::Acceptance)),
        assertions: !flags.ignores_assertions,
        assertions_under_claims: true,
        ..machine
    }
}

fn search(
    program: &mut Program,
    goals: &[Goal],
    settings: &Settings,
    control: &Control,
    host: &Host,
    errors: &mut Errors,
) -> Result<Tally, CheckError<Diagnostic>> {
    let flags = errors.flags;
    let mut reports = decide(program, goals, settings, control, host)?;
    let is_clean = |reports: &[Report]| reports.iter().all(|report| report.violations.is_empty());
    if flags.lossy.is_some()
        && is_clean(&reports)
        && reports.iter().any(|each| each.limit == Some(Limit::Memory))
    {
        reports =
            decide(program, goals, &Settings { lossy: flags.lossy, ..settings.clone() }, control, host)?;
    }
    if flags.last_error != Some(1) && goals == [Goal::Safety] && !is_clean(&reports) {
        let wanted = Wanted { last: flags.last_error, tell_all: flags.all_trails };
        let mut each = |number, violation| errors.add(number, "safety", &violation);
        let tally = scenarios(program, wanted, settings, control, Some(host.compiler), &mut each)?;
        if tally.scenarios > 0 {
            return Ok(tally);
        }
        // Spin's order of search has missed what the first search found.
        match tally.limit {
            Some(limit) => reports[0].limit = Some(limit),
            None => {
                reports =
                    decide(program, goals, &Settings { keep_going: true, ..settings.clone() }, control, host)?
            }
        }
    }
    let mut count = 0;
    for report in &reports {
        report.remarks.iter().for_each(|remark| remark_on(&report.name, remark));
        for violation in &report.violations {
            if flags.last_error != Some(count) {
                count += 1;
                errors.add(count, &report.name, violation);
            }
        }
    }
    let has_enough = flags.last_error == Some(count);
    let limit = reports.iter().find_map(|report| report.limit).filter(|_| !has_enough);
    let first = reports.iter().find(|report| !report.violations.is_empty()).unwrap_or(&reports[0]);
    Ok(Tally {
        scenarios: count,
        complete: limit.is_none() && !has_enough,
        limit,
        states: first.states,
        transitions: first.transitions,
        depth: first.depth,
        peak_bytes: reports.iter().map(|report| report.peak_bytes).max().unwrap_or_default(),
        unreached: reports.into_iter().flat_map(|report| report.unreached).collect(),
    })
}

/// Gives up on the other goals after a violation, unless the search is to keep going.
fn decide(
    program: &mut Program,
    goals: &[Goal],
    settings: &Settings,
    control: &Control,
    host: &Host,
) -> Result<Vec<Report>, CheckError<Diagnostic>> {
    let mut reports = Vec::new();
    check(program, goals, settings, control, Some(host.compiler), &mut |report| {
        if !report.violations.is_empty() && !settings.keep_going && goals.len() > 1 {
            control.interrupted.store(true, Relaxed);
        }
        reports.push(report);
    })?;
    Ok(reports)
}

fn remark_on(name: &str, remark: &Remark) {
    warn(match remark {
        Remark::HoldsIfFair => format!("every run that violates `{name}` is unfair: it holds with `-f`"),
        Remark::Vacuous(premise) => format!("`{name}` holds, but `{}` is never true", premise.text),
    });
}

impl Errors<'_> {
    /// As in Spin, a message that repeats the one before is left out, and only `-e` writes a trail
    /// for an error at which the search does not end.
    fn add(&mut self, number: u64, property: &str, violation: &Violation) {
        let (flags, story) = (self.flags, &violation.story);
        let message = harmless(&summary::message(&story.conclusion, flags.non_progress));
        if message != self.previous {
            self.output.line(format_args!("pan:{number}: {message} (at depth {})", story.steps.len()));
            self.previous = message;
        }
        if flags.all_trails || flags.last_error == Some(number) {
            let name = TrailName { number: flags.all_trails.then_some(number), ..flags.trail.clone() };
            let path = name.of(&self.bundle.model);
            let origin = Origin { property: Some(property.to_owned()), ..self.bundle.origin() };
            match trail::save(&path, story, origin, flags.keeps_trail) {
                Ok(true) => self.output.line(harmless(&format!("pan: wrote {}", path.display()))),
                Ok(false) => {
                    self.output.line(harmless(&format!("pan: kept the existing {}", path.display())))
                }
                Err(problem) => self.unsaved = Some(problem),
            }
        }
    }
}
