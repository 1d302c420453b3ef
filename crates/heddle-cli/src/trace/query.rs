//! `heddle trace query`.

use std::path::PathBuf;

use heddle_monitor::{Query, Source, find, future, past};
use heddle_trace::{Detail, EventId, Stretch, Trace};
use serde_json::{Value, json};

use super::check::read_rules;
use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};
use crate::view::words::count;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Such as `send(prepare, data.tx == 4)` or `process == n1 && text contains "lost"` [default: every event]
    #[arg(value_name = "PATTERN", help_heading = None)]
    condition: Option<String>,
    /// Only events at or before this one, such as n1:14
    #[arg(long, value_name = "ADDRESS", help_heading = None)]
    past: Vec<String>,
    /// Only events at or after this one
    #[arg(long, value_name = "ADDRESS", help_heading = None)]
    future: Vec<String>,
    /// Only events that are neither before nor after this one
    #[arg(long, value_name = "ADDRESS", help_heading = None)]
    concurrent: Vec<String>,
    /// Print only how many events match
    #[arg(long, help_heading = None)]
    count: bool,
    /// A file of rules, whose named events the pattern may use
    #[arg(long, value_name = "FILE", help_heading = None)]
    rules: Vec<PathBuf>,
    #[command(flatten, next_help_heading = None)]
    limit: show::Limit,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    let pattern = Source::new("the pattern", arguments.condition.as_deref().unwrap_or("true"));
    let query = Query::parse(pattern, read_rules(&arguments.rules)?)?;
    arguments.input.report(Detail::All, json, |trace| {
        let events = select(arguments, &query, trace)?;
        let shown = &events[..if arguments.count { 0 } else { events.len().min(arguments.limit.most(json)) }];
        let mut report =
            Report { status: Status::Pass, text: String::new(), json: json!({"count": events.len()}) };
        if arguments.count {
            report.text = format!("{}\n", events.len());
        } else if json {
            report.json["events"] =
                shown.iter().map(|event| show::event_json(trace, *event)).collect::<Value>();
        } else {
            report.text = show::table(&[], shown.iter().map(|event| show::cells(trace, *event)))
                + &show::more(events.len(), shown.len())
                + &format!("{} of {}\n", show::number(events.len()), count(trace.order().len(), "event"));
        }
        Ok(report)
    })
}

fn select(arguments: &Arguments, query: &Query, trace: &Trace) -> Result<Vec<EventId>, Problem> {
    let resolve = |address: &str| trace.resolve(address).map_err(|error| Problem::new(error.to_string()));
    let before = |stretches: Vec<Stretch>| past(trace, stretches.iter().map(|stretch| stretch.last));
    let after = |stretches: Vec<Stretch>| future(trace, stretches.iter().map(|stretch| stretch.first));
    let mut events = find(query, trace);
    for (addresses, is_wanted) in [(&arguments.past, true), (&arguments.concurrent, false)] {
        for address in addresses {
            let cone = before(resolve(address)?);
            events.retain(|event| cone.contains(event.index()) == is_wanted);
        }
    }
    for (addresses, is_wanted) in [(&arguments.future, true), (&arguments.concurrent, false)] {
        for address in addresses {
            let cone = after(resolve(address)?);
            events.retain(|event| cone.contains(event.index()) == is_wanted);
        }
    }
    Ok(events)
}
