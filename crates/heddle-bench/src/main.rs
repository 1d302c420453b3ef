//! Times Heddle beside Spin on any folder of Promela models, and beside `jq` on a large trace.

mod answer;
mod process;
mod race;
mod report;
mod spin;
mod trace;
mod workload;

use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use report::{Report, Row};

/// Times Heddle beside Spin, in turn, and prints a Markdown table. Ratios above 1 favour Heddle.
///
/// Needs `spin` and `gcc` on PATH. Exits with 1 if any row is an error, and 2 on bad usage.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Options {
    #[command(subcommand)]
    other: Option<Other>,
    /// Promela files, or folders whose .pml files are all taken
    #[arg(required = true, value_name = "FOLDER_OR_FILE")]
    models: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "defaults")]
    mode: Mode,
    /// The program to time
    #[arg(long, value_name = "PATH", default_value = "heddle")]
    heddle: PathBuf,
    /// Heddle's threads [default: its own choice]; Spin always has one
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u32>>,
    /// Runs of each tool on each model, of which the median counts
    #[arg(long, value_name = "N", default_value = "1")]
    runs: NonZero<u32>,
    /// The limit on each command, such as 90s or 10m
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Check this formula, up to the first violation, in place of assertions and deadlocks
    #[arg(long, value_name = "FORMULA", value_parser = spin::formula)]
    ltl: Option<String>,
    /// Assume weak fairness
    #[arg(long, requires = "ltl")]
    fair: bool,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Other {
    Trace(trace::Options),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    /// As `defaults`, with reductions off on both sides. Without --ltl the state counts must be equal
    SameSpace,
    /// Reductions on. Spin gets gcc -O2 and a fitted table and depth, and only its search is timed
    Defaults,
    /// `spin -run` against `heddle check`, to the end or the first violation
    WholeCommand,
}

fn main() -> ExitCode {
    run(Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(mut options: Options) -> Result<ExitCode> {
    if let Some(Other::Trace(options)) = &options.other {
        return trace::run(options).map(|()| ExitCode::SUCCESS);
    }
    let models = find_models(&options.models)?;
    let locate = |program: &std::path::Path| {
        which::which(program).with_context(|| format!("cannot run {}", program.display()))
    };
    // Commands run in a scratch folder, where a relative path would mean something else.
    options.heddle = std::path::absolute(locate(&options.heddle)?)?;
    for program in ["spin", "gcc"] {
        locate(program.as_ref())?;
    }
    process::stop_children_on_interrupt()?;

    let mut rows = Vec::new();
    for (number, model) in (1..).zip(&models) {
        eprintln!("[{number}/{}] {}", models.len(), model.display());
        let result = race::race(model, &options);
        if process::was_interrupted() {
            return Ok(ExitCode::from(130));
        }
        rows.push(Row::new(model, result));
    }
    let report = Report::new(options.mode, rows);
    let text = if options.json { serde_json::to_string(&report)? } else { report.markdown() };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::from(u8::from(report.has_errors())))
}

fn find_models(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut models = Vec::new();
    for path in paths {
        if path.is_file() {
            models.push(path.clone());
            continue;
        }
        let entries = path.read_dir().with_context(|| format!("cannot read {}", path.display()))?;
        let mut found = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        found.retain(|file| file.extension().is_some_and(|extension| extension == "pml"));
        ensure!(!found.is_empty(), "{} has no .pml files", path.display());
        found.sort();
        models.extend(found);
    }
    Ok(models)
}
