//! `heddle replay`.

mod rerun;

use std::fs::File;
use std::path::PathBuf;

use heddle_check::story::recording::{self, Recording};
use rerun::{Outcome, Rerun};
use serde_json::json;

use crate::run_json;
use crate::status::{Problem, Status};
use crate::terminal::{self, Stream};
use crate::view::steps::{self, Table};
use crate::view::words::count;
use crate::view::{Places, STRONG, chart, plain, state, styled};

const KEYS: &str = "Enter takes a step; b goes back; a number goes to that step; v shows the variables; c draws the chart; q quits";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// A trace file, such as one in heddle-out/
    trace: PathBuf,
    /// Replay on this model, in place of the one that the trace names
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Stop after this step, and show the state there
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// Go forward and back, one step at a time
    #[arg(short, long, conflicts_with_all = ["json", "step"])]
    interactive: bool,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    let path = arguments.trace.display();
    let file =
        File::open(&arguments.trace).map_err(|error| Problem::new(format!("cannot read {path}: {error}")))?;
    let recording = recording::load(&path.to_string(), file)?;
    if recording.cut_short {
        terminal::warn(format!(
            "{path} has lost its end, so only {} can be replayed",
            count(recording.steps.len(), "step")
        ));
    }
    let rerun = Rerun::new(&arguments.trace, arguments.model.as_deref(), recording)?;
    let (places, steps) = (rerun.places(), rerun.steps());
    let last = arguments.step.unwrap_or(steps.len());
    if last > steps.len() {
        return Err(Problem::new(format!(
            "there is no step {last}: the run has {}",
            count(steps.len(), "step")
        )));
    }
    let outcome = rerun.outcome(last);
    let cycle_start = rerun.recording.cycle_start.filter(|start| *start < last);
    if json {
        let Outcome { status, ending, .. } = outcome?;
        let origin = &rerun.recording.origin;
        let more = json!({"model": rerun.model(), "property": origin.property, "cycle_start": cycle_start.map(|start| start + 1)});
        return run_json::print(more, &steps[..last], ending.as_ref(), rerun.state(last).as_ref())
            .map(|()| status);
    }
    let mut output = Stream::default();
    output.write(&title(&rerun.recording, rerun.model()));
    if arguments.interactive {
        browse(&rerun, &outcome, &mut output);
    } else {
        output.write(&steps::table(places, &steps[..last], cycle_start, false));
        output.write(
            &chart::chart(&steps[..last], cycle_start).map(|chart| format!("\n{chart}")).unwrap_or_default(),
        );
        output.write(&closing(&rerun, &outcome, last));
    }
    output.finish()?;
    outcome.map(|outcome| outcome.status)
}

fn title(recording: &Recording, model: Option<&str>) -> String {
    let origin = &recording.origin;
    let words = [model.or(origin.model.as_deref()), origin.property.as_deref(), origin.formula.as_deref()];
    let words: Vec<String> = words.into_iter().flatten().map(plain).collect();
    if words.is_empty() { String::new() } else { format!("{}\n\n", styled(STRONG, words.join(": "))) }
}

fn closing(rerun: &Rerun, outcome: &Result<Outcome, Problem>, last: usize) -> String {
    let state = rerun.state(last).map(|state| state::titled("In this state:", rerun.places(), &state, false));
    format!("\n{}{}", outcome.as_ref().map_or("", |outcome| &outcome.text), state.unwrap_or_default())
}

fn browse(rerun: &Rerun, outcome: &Result<Outcome, Problem>, output: &mut Stream) {
    let (places, steps): (Places, _) = (rerun.places(), rerun.steps());
    let (table, cycle_start) = (Table::for_steps(places, steps.len(), steps), rerun.recording.cycle_start);
    output.write(&format!("  {KEYS}\n{}", table.heading()));
    let mut at = 0;
    loop {
        output.flush();
        let Some(answer) = terminal::ask(&format!("[{at}/{}] ", steps.len())) else { return };
        let target = match (answer.as_str(), answer.parse::<usize>()) {
            ("q", _) => return,
            ("", _) if at == steps.len() => return,
            ("", _) => at + 1,
            ("b", _) => at.saturating_sub(1),
            (_, Ok(number)) => number.min(steps.len()),
            (key, _) => {
                let shown = match key {
                    "v" => rerun.state(at).map(|state| state::snapshot(places, &state, false)),
                    "c" => chart::chart(&steps[..at], cycle_start),
                    _ => Some(format!("  {KEYS}\n")),
                };
                output.write(shown.as_deref().unwrap_or("  There is none to show.\n"));
                continue;
            }
        };
        at = target;
        if let Some(index) = at.checked_sub(1) {
            if Some(index) == cycle_start {
                output.write(&table.cycle_mark());
            }
            output.write(&table.rows(at, &steps[index]));
        }
        if at == steps.len() {
            output.write(&closing(rerun, outcome, at));
        }
    }
}
