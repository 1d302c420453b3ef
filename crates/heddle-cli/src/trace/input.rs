//! The trace that a subcommand reads, and the options for reading it.

use std::path::{Path, PathBuf};

use heddle_trace::source::{self, Options};
use heddle_trace::{Detail, Events, Trace};

use super::Report;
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
}

impl Input {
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
        let trace = self.load(path, detail)?;
        let status = analyse(&trace)?.print(json);
        // The process is about to end, which frees the memory faster.
        std::mem::forget(trace);
        status
    }

    pub fn load(&self, path: &Path, detail: Detail) -> Result<Trace, Problem> {
        self.link(source::load(path, &self.options(detail)?)?)
    }

    fn options(&self, detail: Detail) -> Result<Options, Problem> {
        Ok(Options { detail })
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
