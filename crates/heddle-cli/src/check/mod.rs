//! `heddle check`.

mod answer;
mod arguments;
mod progress;
mod text;

use answer::{Answer, Subject};
pub use arguments::Arguments;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use heddle_check::story::recording::{Ending, Origin};
use heddle_check::{CheckError, Control, Goal, Report};
use heddle_jit::Cranelift;
use heddle_model::{Model, ModelSource};
use progress::Progress;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use text::Page;

use crate::status::{Problem, Status, diagnostic_json};
use crate::terminal::Stream;
use crate::traces::Traces;
use crate::view::Places;
use crate::{model, terminal};

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    let (settings, origin, control) = (arguments.settings(), arguments.origin(), Control::default());
    stop_on_signals(&control).map_err(|error| Problem::new(format!("cannot catch Ctrl-C: {error}")))?;
    let input = &arguments.input;
    let mut program = model::read(&input.model, &input.options(model::questions(&origin)))?;
    let goals = arguments.goals(program.model())?;
    warn_of_missing_labels(program.model(), &goals);
    let subjects: Vec<Subject> = goals.iter().map(|goal| Subject::new(program.model(), *goal)).collect();
    let mut traces = Traces::new(&arguments.out, &input.model);
    let file = input.model.to_string_lossy();
    let page = Page::new(Places { model: &file }, &settings, &subjects);
    let (mut answers, mut output) = (Vec::new(), Stream::default());
    let checked = Progress::during(&control, settings.memory, |progress| {
        let mut show = |report: Report| {
            let subject = subjects.iter().find(|subject| subject.goal == report.goal).expect("it was asked");
            let answer = save(subject, report, &origin, &mut traces);
            if !json {
                output.write(&page.answer(&answer));
                output.flush();
            }
            answers.push(answer);
        };
        let mut each = |report| progress.suspend(|| show(report));
        heddle_check::check(&mut program, &goals, &settings, &control, Some(&Cranelift), &mut each)
    });
    checked.map_err(|error| match error {
        CheckError::Source(diagnostic) => model::outgrown(&program, diagnostic),
        other => Problem::new(other.to_string()),
    })?;
    answers.sort_by_key(|answer| goals.iter().position(|goal| *goal == answer.subject.goal));
    let status = answers.iter().map(Answer::status).max().expect("there is always a goal");
    if json {
        let warnings = program.warnings().iter().map(|warning| diagnostic_json(program.sources(), warning));
        terminal::print_json(&json!({
            "verdict": status.name(),
            "properties": Vec::from_iter(answers.iter().map(Answer::json)),
            "diagnostics": Vec::from_iter(warnings),
        }))?;
    } else {
        output.write(&text::tally(&answers));
    }
    output.finish().map(|()| status)
}

fn warn_of_missing_labels(model: &Model, goals: &[Goal]) {
    let stated = heddle_check::goals(model);
    for goal in goals.iter().filter(|goal| !stated.contains(goal)) {
        terminal::warn(match goal {
            Goal::Progress => "the model has no progress label, so every cycle is a violation",
            _ => "the model has no accept label, so no cycle can pass one",
        });
    }
}

/// The first signal ends the search, which then reports what it covered. A second ends the command.
pub fn stop_on_signals(control: &Control) -> std::io::Result<()> {
    stop_on_interrupt(&control.interrupted)
}

pub fn stop_on_interrupt(interrupted: &Arc<AtomicBool>) -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        let code = Status::Inconclusive.code().into();
        signal_hook::flag::register_conditional_shutdown(signal, code, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    Ok(())
}

/// A trace that cannot be saved does not change the verdict.
fn save<'a>(subject: &'a Subject, report: Report, origin: &Origin, traces: &mut Traces) -> Answer<'a> {
    let origin =
        Origin { property: Some(subject.name.clone()), formula: subject.formula.clone(), ..origin.clone() };
    let violations =
        report.violations.iter().map(|found| (&found.story, Ending::of(&found.story.conclusion)));
    let runs = violations.chain(report.witness.iter().map(|found| (&found.story, Ending::reached())));
    let saved = runs.map(|(story, ending)| traces.save(&subject.name, story, origin.clone(), ending));
    let traces = saved.map(|path| path.map_err(terminal::warn).ok()).collect();
    Answer { subject, report, traces }
}
