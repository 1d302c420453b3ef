//! `heddle simulate`.

use std::path::{Path, PathBuf};

use heddle_check::simulate::{Guide, Moment, Random, SimulateError, simulate};
use heddle_check::story::recording::{Ending, Origin};
use heddle_check::story::{Conclusion, Event, Narrator, Step};
use heddle_model::ModelSource;
use serde_json::json;

use crate::status::{Problem, Status};
use crate::terminal::{self, Stream, harmless};
use crate::traces::{self, Traces};
use crate::view::steps::{Table, candidate};
use crate::view::words::argument;
use crate::view::{Places, chart, conclusion, state};
use crate::{model, run_json};

/// A run that is saved or printed as JSON is held in memory.
const MOST_STEPS: i64 = 10_000_000;
const KEYS: &str = "a number takes that step, Enter a random one; v shows the variables; q quits";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    input: model::Arguments,
    /// The same seed gives the same run [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many steps
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(..=MOST_STEPS))]
    steps: u32,
    /// Choose each step yourself, among those that are executable
    #[arg(short, long)]
    interactive: bool,
    /// Print only what the model prints, and a violation if there is one
    #[arg(short, long, conflicts_with = "interactive")]
    quiet: bool,
    /// Draw a message sequence chart after the steps
    #[arg(long)]
    chart: bool,
    /// Save the run in this folder [default: heddle-out, for a violation only]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

struct Pilot<'a> {
    arguments: &'a Arguments,
    places: Places<'a>,
    table: Table<'a>,
    random: Random,
    /// Missing when the steps go into JSON.
    output: Option<Stream>,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    let input = &arguments.input;
    let mut program = model::read(&input.model, &input.options(Vec::new()))?;
    let seed = arguments.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let (file, most_steps) = (input.model.to_string_lossy(), arguments.steps as usize);
    let places = Places { model: &file };
    let table = Table::for_model(places, program.model(), most_steps);
    let mut output = (!json).then(Stream::default);
    if let Some(output) = output.as_mut().filter(|_| !arguments.quiet) {
        output.write(&table.heading());
    }
    let mut pilot = Pilot { arguments, places, table, random: Random::new(seed, most_steps), output };
    let course = simulate(&mut program, &mut pilot).map_err(|error| match error {
        SimulateError::Source(diagnostic) => model::outgrown(&program, diagnostic),
        other => Problem::new(other.to_string()),
    })?;

    let ending = Ending::of(&course.conclusion);
    let status = if ending.kind.is_violation() { Status::Fail } else { Status::Pass };
    let folder = arguments.out.as_deref().or((status == Status::Fail).then_some(Path::new(traces::FOLDER)));
    let story = std::cell::LazyCell::new(|| Narrator::new(program.model()).story(&course));
    let trace = folder.and_then(|folder| {
        let origin = Origin { seed: (!arguments.interactive).then_some(seed), ..input.origin("simulate") };
        Traces::new(folder, &input.model)
            .save("simulate", &story, origin, ending.clone())
            .map_err(terminal::warn)
            .ok()
    });
    let Some(mut output) = pilot.output else {
        let more = json!({"seed": seed, "trace": trace.as_ref().map(|path| path.to_string_lossy())});
        return run_json::print(more, &story.steps, Some(&ending), Some(&story.end)).map(|()| status);
    };
    if let Some(chart) = arguments.chart.then(|| chart::chart(&story.steps, None)) {
        output.write(&format!("\n{}", chart.as_deref().unwrap_or("  No chart: the run has no messages.\n")));
    }
    if !arguments.quiet || status == Status::Fail {
        output.write(&format!("\n{}", conclusion::explain(places, &course.conclusion, course.steps(), "")));
        output.write(&state::titled("In the last state:", places, &course.end, false));
        if matches!(course.conclusion, Conclusion::Unfinished) && course.steps() == most_steps {
            output.write("  For a longer run, raise --steps.\n");
        }
        if !arguments.interactive {
            output.write(&format!("  For the same run, give --seed {seed}.\n"));
        }
        if let Some(path) = &trace {
            output.write(&format!("  To see it again: heddle replay {}\n", argument(path)));
        }
    }
    output.finish().map(|()| status)
}

impl Guide for Pilot<'_> {
    fn choose(&mut self, moment: &Moment) -> Option<usize> {
        if self.output.as_ref().is_some_and(Stream::is_closed) {
            return None;
        }
        let drawn = self.random.choose(moment)?;
        if self.arguments.interactive && moment.count() > 1 { self.ask(moment, drawn) } else { Some(drawn) }
    }

    fn observe(&mut self, number: usize, step: &Step) {
        let Some(output) = &mut self.output else { return };
        if !self.arguments.quiet {
            return output.write(&self.table.rows(number, step));
        }
        for event in step.actions().flat_map(|action| &action.events) {
            if let Event::Print(text) = event {
                output.write(&text.split('\n').map(harmless).collect::<Vec<_>>().join("\n"));
            }
        }
    }
}

impl Pilot<'_> {
    fn ask(&mut self, moment: &Moment, drawn: usize) -> Option<usize> {
        self.output.iter_mut().for_each(Stream::flush);
        let offers = (1..).zip(moment.candidates());
        let mut text: String = offers
            .map(|(number, offer)| format!("  {number:>3}) {}\n", candidate(self.places, &offer)))
            .collect();
        loop {
            let answer = terminal::ask(&format!(
                "{text}Step {} [1-{}, Enter, v, q]: ",
                moment.steps_taken() + 1,
                moment.count()
            ))?;
            text = match (answer.as_str(), answer.parse::<usize>()) {
                ("", _) => return Some(drawn),
                ("q", _) => return None,
                ("v", _) => state::snapshot(self.places, &moment.snapshot(), false),
                (_, Ok(number)) if (1..=moment.count()).contains(&number) => return Some(number - 1),
                _ => format!("  {KEYS}\n"),
            };
        }
    }
}
