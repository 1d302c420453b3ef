//! `heddle trace deadlocks`.

mod json;
mod text;

use heddle_trace::deadlocks::{Deadlocks, Verdict};
use heddle_trace::{Detail, Trace};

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

/// What both forms of the report are made from.
struct Findings<'a> {
    trace: &'a Trace,
    found: Deadlocks<'a>,
    most: usize,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    arguments.input.report(Detail::All, json, |trace| {
        let findings = Findings { trace, found: Deadlocks::new(trace), most: arguments.limit.most(json) };
        Ok(Report { status: findings.status(), text: findings.text(), json: findings.json() })
    })
}

impl Findings<'_> {
    fn count(&self, verdict: Verdict) -> usize {
        self.found.those(verdict).count()
    }

    fn status(&self) -> Status {
        if self.count(Verdict::Deadlocked) > 0 || self.found.is_stated {
            Status::Fail
        } else if self.count(Verdict::Suspected) > 0 || !self.can_tell() {
            Status::Inconclusive
        } else {
            Status::Pass
        }
    }

    /// A trace with no waits shows that there is no deadlock only if nobody is left to be in one.
    fn can_tell(&self) -> bool {
        self.found.records_waits || self.found.have_all_ended() || self.trace.ending() == Some("finished")
    }
}
