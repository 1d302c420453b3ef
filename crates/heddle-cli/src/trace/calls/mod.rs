//! `heddle trace calls`.

mod json;
mod problems;
mod text;

use heddle_trace::calls::{Call, Calls, Entry, Group};
use heddle_trace::spans::Spans;
use heddle_trace::timing::Clocks;
use heddle_trace::{Detail, Kind, Trace};

use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    limit: show::Limit,
    #[command(flatten)]
    input: Input,
}

struct Analysis<'a> {
    trace: &'a Trace,
    clocks: Clocks,
    calls: Calls<'a>,
    entries: Vec<Entry>,
    groups: Vec<Group>,
    violations: usize,
    most: usize,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    arguments.input.report(Detail::All, json, |trace| {
        let (clocks, calls) = (Clocks::estimate(trace), Calls::new(trace, &Spans::new(trace)));
        let (entries, groups) = (calls.entries(&clocks), calls.groups(trace));
        let violations = calls.problems.partition_point(|problem| problem.is_certain);
        let analysis =
            Analysis { trace, clocks, calls, entries, groups, violations, most: arguments.limit.most(json) };
        Ok(Report { status: analysis.status(), text: analysis.text(), json: analysis.object() })
    })
}

impl Analysis<'_> {
    fn unmatched(&self) -> usize {
        self.calls.unmatched_steps + self.trace.unpaired()
    }

    fn status(&self) -> Status {
        match self.calls.problems.len() + self.unmatched() {
            _ if self.violations > 0 => Status::Fail,
            0 => Status::Pass,
            _ => Status::Inconclusive,
        }
    }

    /// A span's process is easier to type than its id.
    fn id(&self, call: &Call) -> &str {
        let (trace, first) = (self.trace, call.steps()[0]);
        match trace.row(first).kind() {
            Kind::Begin => trace.process_name(trace.row(call.accept.unwrap_or(first)).process),
            _ => trace.id(first).unwrap_or_default(),
        }
    }
}
