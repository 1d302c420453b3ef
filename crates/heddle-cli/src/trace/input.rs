//! The trace that a subcommand reads, and the options for reading it.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use heddle_trace::source::{self, Format, Options};
use heddle_trace::{Detail, Events, Trace};

use super::{Report, imported};
use crate::status::{Problem, Status};
use crate::terminal;

#[derive(clap::Args)]
#[group(skip)]
pub struct Input {
    /// A trace file, a folder with the files of one run, or `-` for standard input
    pub trace: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// The run is over, so what has not happened never will
    #[arg(long)]
    complete: bool,
    /// The format of the input [default: each file's content tells]
    #[arg(long, value_name = "FORMAT", value_parser = format_parser())]
    format: Option<Format>,
    /// The file with the [[log]] mappings for an application's logs [default: heddle.toml beside the log, or here]
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
    /// The layout of a ShiViz log: a regular expression with the groups host, clock and event
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// What separates the runs of a ShiViz log; '' for nothing [default: ^=== (?<trace>.*) ===$]
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    delimiter: Option<String>,
    /// Which of those runs to read: its name, or its number from 1
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name)).map(|name| {
        Format::ALL.into_iter().find(|format| format.name() == name).expect("it is a possible value")
    })
}

impl Input {
    /// As [`Self::report`], for each run if the input holds several.
    pub fn report_runs(
        &self,
        detail: Detail,
        json: bool,
        mut analyse: impl FnMut(&Trace) -> Result<Report, Problem>,
    ) -> Result<Status, Problem> {
        let mut runs = source::load_runs(&self.trace, &self.reading.options(detail)?)?;
        if runs.len() == 1 {
            return self.reading.report_events(runs.remove(0), json, analyse);
        }
        let reports = runs.into_iter().map(|run| analyse(&self.reading.link(run)?));
        imported::join_runs(reports.collect::<Result<_, _>>()?).print(json)
    }

    pub fn report(
        &self,
        detail: Detail,
        json: bool,
        analyse: impl FnMut(&Trace) -> Result<Report, Problem>,
    ) -> Result<Status, Problem> {
        self.reading.report(&self.trace, detail, json, analyse)
    }
}

impl Reading {
    /// Reads the trace, and prints what `analyse` makes of it.
    pub fn report(
        &self,
        path: &Path,
        detail: Detail,
        json: bool,
        analyse: impl FnMut(&Trace) -> Result<Report, Problem>,
    ) -> Result<Status, Problem> {
        self.report_events(source::load(path, &self.options(detail)?)?, json, analyse)
    }

    fn report_events(
        &self,
        events: Events,
        json: bool,
        mut analyse: impl FnMut(&Trace) -> Result<Report, Problem>,
    ) -> Result<Status, Problem> {
        let trace = self.link(events)?;
        let status = analyse(&trace)?.print(json);
        // The process is about to end, which frees the memory faster.
        std::mem::forget(trace);
        status
    }

    pub fn load(&self, path: &Path, detail: Detail) -> Result<Trace, Problem> {
        self.link(source::load(path, &self.options(detail)?)?)
    }

    fn options(&self, detail: Detail) -> Result<Options, Problem> {
        Ok(Options {
            detail,
            format: self.format,
            pattern: self.pattern.clone(),
            delimiter: self.delimiter.clone(),
            run: self.run.clone(),
            mapping: self.mapping.clone(),
            is_growing: false,
        })
    }

    /// Also prints the warnings.
    fn link(&self, events: Events) -> Result<Trace, Problem> {
        events.torn.iter().for_each(|place| terminal::warn(format!("{place} breaks off, and is left out")));
        events.warnings.iter().for_each(terminal::warn);
        let mut trace = Trace::new(events)?;
        if self.complete {
            trace.declare_complete();
        }
        Ok(trace)
    }
}
