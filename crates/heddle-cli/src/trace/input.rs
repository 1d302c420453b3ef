//! The trace that a subcommand reads, and the options for reading it.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use heddle_trace::source::{self, Format, Options};
use heddle_trace::{Detail, Events, Trace};

use super::follow::{End, Following};
use super::{Report, imported};
use crate::status::{Problem, Status};
use crate::terminal;

/// A trace of up to this size is kept whole, so that reports can show its `data`.
const SMALL_BYTES: u64 = 32 << 20;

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
    #[command(flatten)]
    following: Following,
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
        if self.reading.following.follow {
            return self.report(detail, json, analyse);
        }
        let mut runs = source::load_runs(&self.trace, &self.reading.options(&self.trace, detail))?;
        if runs.len() == 1 {
            return print_report(self.reading.link(runs.remove(0))?, json, analyse);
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
        mut analyse: impl FnMut(&Trace) -> Result<Report, Problem>,
    ) -> Result<Status, Problem> {
        if !self.following.follow {
            return print_report(self.load(path, detail)?, json, analyse);
        }
        match self.following.run(path, &self.options(path, Detail::All), json, &mut analyse)? {
            End::Early(status) => Ok(status),
            End::Whole(events) => print_report(self.link(*events)?, json, analyse),
        }
    }

    pub fn load(&self, path: &Path, detail: Detail) -> Result<Trace, Problem> {
        if self.following.follow {
            return Err(Problem::new("this needs whole traces, so it cannot --follow"));
        }
        let trace = self.link(source::load(path, &self.options(path, detail))?)?;
        if !trace.lacks_data() {
            return Ok(trace);
        }
        drop(trace);
        self.load(path, Detail::All)
    }

    pub fn follows(&self) -> bool {
        self.following.follow
    }

    /// Each of the runs that `path` holds, in full.
    pub fn load_runs(
        &self,
        path: &Path,
    ) -> Result<impl ExactSizeIterator<Item = Result<Trace, Problem>>, Problem> {
        Ok(source::load_runs(path, &self.options(path, Detail::All))?.into_iter().map(|run| self.link(run)))
    }

    fn options(&self, path: &Path, detail: Detail) -> Options {
        // A stream has no size, and could not be read again if its data proved to be needed.
        let is_large = source::size(path).is_ok_and(|size| size > SMALL_BYTES);
        Options {
            detail: if is_large { detail } else { Detail::All },
            format: self.format,
            pattern: self.pattern.clone(),
            delimiter: self.delimiter.clone(),
            run: self.run.clone(),
            mapping: self.mapping.clone(),
            is_growing: false,
        }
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

fn print_report(
    trace: Trace,
    json: bool,
    analyse: impl FnOnce(&Trace) -> Result<Report, Problem>,
) -> Result<Status, Problem> {
    let status = analyse(&trace)?.print(json);
    // The process is about to end, which frees the memory faster.
    std::mem::forget(trace);
    status
}
