//! `heddle trace check`.

mod findings;
mod tally;
mod text;

use std::fs::File;
use std::path::{Path, PathBuf};

use heddle_monitor::{Options, Place, Rules, RulesError, Source, check};
use heddle_promela::syntax::{Diagnostic, Sources};
use heddle_trace::Detail;
use serde_json::{Value, json};
use tally::Tally;

use super::input::Reading;
use super::{Report, show};
use crate::status::{Problem, Status};
use crate::terminal;
use crate::view::words::{count, list};

pub const HELP: &str = "Rules, in short:
  event put = send(channel == jobs)         names a pattern
  ~[commit; -> abort] among prepare per tx  never directly after; a[…] always valid, p[…] when C
  every commit preceded by prepare per tx   or followed by
  never write concurrent with write         or just: never crash
  invariant 0 <= count(put) - count(get) <= 2
  ltl always (request -> eventually reply) per id

Exit status: 0 everything holds, 1 a violation happened or could happen, 2 bad input or rules that \
contradict each other, 3 inconclusive.";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Each is one run: a trace file, a folder with the files of that run, or `-` for standard input.
    /// With none, only the rules are checked
    #[arg(value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// A file of rules
    #[arg(long, value_name = "FILE", required_unless_present = "rule")]
    rules: Vec<PathBuf>,
    /// A rule, which may use the events that the files name
    #[arg(long, value_name = "TEXT")]
    rule: Vec<String>,
    /// A folder of runs: each file or folder in it is one
    #[arg(long, value_name = "FOLDER")]
    each: Vec<PathBuf>,
    /// The steps that a rule may search for, where it has no shortcut
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_BUDGET)]
    budget: u64,
    /// Let a rule pass although something that it names never occurs
    #[arg(long)]
    allow_vacuous: bool,
    /// Be inconclusive unless the runs cover every rule
    #[arg(long, conflicts_with = "allow_vacuous")]
    require_coverage: bool,
    #[command(flatten)]
    limit: show::Limit,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    let rules = rules(arguments)?;
    let mut paths = arguments.traces.clone();
    for folder in &arguments.each {
        paths.extend(runs_in(folder)?);
    }
    let options =
        Options { budget: arguments.budget, findings: arguments.limit.most(json), ..Options::default() };
    let new_tally = || Tally::new(&rules, arguments, json);
    match &paths[..] {
        [] => rules_alone(&rules).print(json),
        [path] if arguments.reading.follows() => arguments.reading.report(path, Detail::All, json, |trace| {
            let mut tally = new_tally();
            tally.add(None, trace, check(&rules, trace, &options));
            Ok(tally.report())
        }),
        _ if arguments.reading.follows() => Err(Problem::new("--follow takes one run")),
        _ => {
            let mut tally = new_tally();
            for (index, path) in paths.iter().enumerate() {
                let runs = arguments.reading.load_runs(path)?;
                let is_one_of_several = runs.len() > 1;
                for trace in runs {
                    let trace = trace?;
                    let run = trace.origin.get("run").and_then(Value::as_str).filter(|_| is_one_of_several);
                    let name = format!(
                        "{}{}",
                        path.display(),
                        run.map_or(String::new(), |run| format!(", run {run}"))
                    );
                    let name = (paths.len() > 1 || is_one_of_several).then_some(name);
                    tally.add(name.as_deref(), &trace, check(&rules, &trace, &options));
                    if index + 1 == paths.len() && !is_one_of_several {
                        // The process is about to end, which frees the memory faster.
                        std::mem::forget(trace);
                    }
                }
            }
            tally.report().print(json)
        }
    }
}

pub fn read_rules(paths: &[PathBuf]) -> Result<Vec<Source>, Problem> {
    let read = |path: &PathBuf| {
        let source = File::open(path).and_then(|file| Source::read(path.display().to_string(), file));
        source.map_err(|error| cannot_read(path, &error))
    };
    paths.iter().map(read).collect()
}

fn cannot_read(path: &Path, error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot read {}: {error}", path.display()))
}

fn rules(arguments: &Arguments) -> Result<Rules, Problem> {
    let inline = (1..).zip(&arguments.rule).map(|(number, text)| Source::new(format!("rule {number}"), text));
    let rules = Rules::from_sources(read_rules(&arguments.rules)?.into_iter().chain(inline))?;
    if rules.rules().is_empty() {
        return Err(Problem::new("there is no rule to check"));
    }
    if !rules.untested().is_empty() {
        let places = list(rules.untested().iter().map(Place::to_string), 5);
        terminal::warn(format!(
            "these formulas are too large to test together for a contradiction: {places}"
        ));
    }
    Ok(rules)
}

/// In the order of their names, without the hidden ones.
fn runs_in(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let entries =
        std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut runs: Vec<PathBuf> = entries.map_err(|error| cannot_read(folder, &error))?;
    runs.retain(|run| !run.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    runs.sort();
    if runs.is_empty() { Err(Problem::new(format!("{} holds no run", folder.display()))) } else { Ok(runs) }
}

fn rules_alone(rules: &Rules) -> Report {
    let status = if rules.untested().is_empty() { Status::Pass } else { Status::Inconclusive };
    let text =
        format!("{}, and no contradiction found. No trace was given.\n", count(rules.rules().len(), "rule"));
    let listed: Value = rules.rules().iter().map(tally::rule_json).collect();
    Report { status, text, json: json!({"verdict": status.name(), "runs": 0, "rules": listed}) }
}

impl From<RulesError> for Problem {
    fn from(error: RulesError) -> Self {
        let mut sources = Sources::default();
        let mut at = |Place { source, span }: &Place, message: &str| {
            Diagnostic::error(sources.excerpt(source.name(), source.text(), span.clone()), message)
        };
        let main = Diagnostic { help: error.help, ..at(&error.place, &error.message) };
        let others =
            error.others.iter().take(10).map(|place| at(place, "this rule is part of the contradiction"));
        let diagnostics: Vec<Diagnostic> = [main].into_iter().chain(others).collect();
        Self::in_sources(&sources, &diagnostics)
    }
}
