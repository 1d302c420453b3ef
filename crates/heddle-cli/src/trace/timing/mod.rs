//! `heddle trace timing`.

mod compare;
mod json;
mod requests;
mod text;

use std::path::PathBuf;

use heddle_trace::spans::{Span, Spans};
use heddle_trace::timing::{
    Between, Branch, Clocks, Contrast, CriticalPath, Label, Percentiles, Profile, Requests, Share,
};
use heddle_trace::{Detail, EventId, Stretch, Trace};

use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};

/// The text explains only this many root operations, unless --limit asks for all.
const EXPLAINED_GROUPS: usize = 3;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Measure from these events: an address such as n1:14, or the name of a mark
    #[arg(long, value_name = "EVENT", requires = "to")]
    from: Option<String>,
    /// Measure to these events, and end the critical path there
    #[arg(long, value_name = "EVENT")]
    to: Option<String>,
    /// Set the run beside this one, and show what changed since
    #[arg(long, value_name = "TRACE")]
    against: Option<PathBuf>,
    /// Explain only the requests whose root span has this name
    #[arg(long, value_name = "NAME")]
    operation: Option<String>,
    /// Explain only the request with this trace id
    #[arg(long, value_name = "ID", conflicts_with = "against")]
    request: Option<String>,
    /// How many of an operation's requests count as slow
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = percentage)]
    slow: f64,
    #[command(flatten)]
    limit: show::Limit,
    #[command(flatten)]
    input: Input,
}

struct Analysis<'a> {
    trace: &'a Trace,
    clocks: Clocks,
    profile: Profile,
    between: Option<Between>,
    path: Path,
    most: usize,
}

enum Path {
    Events(CriticalPath),
    Requests { groups: Vec<Operation>, shares: Vec<Share> },
}

/// The requests with one root operation.
struct Operation {
    label: Label,
    times: Percentiles,
    with_errors: usize,
    /// Empty if it is not explained.
    tree: Vec<Branch>,
    contrast: Option<Contrast>,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    let other =
        arguments.against.as_ref().map(|path| arguments.input.reading.load(path, Detail::All)).transpose()?;
    let baseline = other.as_ref().map(|other| Analysis::new(other, arguments, json)).transpose()?;
    arguments.input.report(Detail::All, json, |trace| {
        let analysis = Analysis::new(trace, arguments, json)?;
        match baseline.as_ref().zip(arguments.against.as_deref()) {
            Some((baseline, path)) => compare::report([baseline, &analysis], [path, &arguments.input.trace]),
            None => Ok(Report { status: Status::Pass, text: analysis.text(), json: analysis.object() }),
        }
    })
}

impl<'a> Analysis<'a> {
    fn new(trace: &'a Trace, arguments: &Arguments, json: bool) -> Result<Self, Problem> {
        let (clocks, spans, most) = (Clocks::estimate(trace), Spans::new(trace), arguments.limit.most(json));
        let starts = events(trace, arguments.from.as_deref(), |stretch| stretch.first)?;
        let ends = events(trace, arguments.to.as_deref(), |stretch| stretch.last)?;
        let between = Between::new(trace, &clocks, &spans, &starts, &ends);
        if between.is_none()
            && !trace.is_growing()
            && (!starts.is_empty() || (!ends.is_empty() && clocks.has_times()))
        {
            return Err(Problem::new("the events to measure between have no `time`"));
        }
        let explained = if json || most == usize::MAX { most } else { EXPLAINED_GROUPS };
        let path = match requests(trace, &clocks, &spans, arguments, explained)? {
            Some(path) => path,
            None => {
                let start = between.as_ref().and_then(|between| between.first);
                let end = between.as_ref().map(|between| between.last).or(ends.last().copied());
                Path::Events(CriticalPath::new(trace, &clocks, start, end))
            }
        };
        Ok(Self { trace, profile: Profile::new(trace, &clocks, &spans), clocks, between, path, most })
    }

    /// What the length of the critical path counts.
    fn unit(&self) -> &'static str {
        match self.trace.origin.contains_key("model") {
            _ if self.clocks.has_times() => "nanosecond",
            true => "step",
            false => "event",
        }
    }

    fn length(&self, length: impl Into<i128>) -> String {
        if self.clocks.has_times() { show::duration(length) } else { show::number(length.into()) }
    }
}

/// None if the trace has no requests.
fn requests(
    trace: &Trace,
    clocks: &Clocks,
    spans: &Spans,
    arguments: &Arguments,
    explained: usize,
) -> Result<Option<Path>, Problem> {
    let Arguments { operation, request, .. } = arguments;
    let is_wanted = |root: &Span| {
        let ids = [&*spans.requests[root.request], trace.process_name(root.process)];
        operation.as_deref().is_none_or(|wanted| root.name.is_some_and(|name| trace.name(name) == wanted))
            && request.as_deref().is_none_or(|wanted| ids.contains(&wanted))
    };
    let requests = Requests::new(trace, clocks, spans, is_wanted);
    if requests.groups.is_empty() {
        return match request.as_ref().or(operation.as_ref()).filter(|_| !trace.is_growing()) {
            Some(wanted) => Err(Problem::new(format!(
                "no request with times matches `{wanted}`: leave the option out to see them all"
            ))),
            None => Ok(None),
        };
    }
    let groups = requests.groups.iter().enumerate().map(|(rank, group)| Operation {
        label: group.label.clone(),
        times: group.times,
        with_errors: group.with_errors,
        tree: if rank < explained { requests.critical_tree(group) } else { Vec::new() },
        contrast: (rank < explained).then(|| requests.contrast(group, arguments.slow / 100.0)).flatten(),
    });
    Ok(Some(Path::Requests { groups: groups.collect(), shares: requests.shares() }))
}

fn events(
    trace: &Trace,
    address: Option<&str>,
    end: fn(&Stretch) -> EventId,
) -> Result<Vec<EventId>, Problem> {
    match address.map(|address| trace.resolve(address)) {
        // Under --follow, the events may be yet to come.
        Some(Err(error)) if !trace.is_growing() => Err(Problem::new(error.to_string())),
        stretches => Ok(stretches.into_iter().flatten().flatten().map(|stretch| end(&stretch)).collect()),
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok().filter(|number| *number > 0.0 && *number <= 50.0);
    number.ok_or("it must be more than 0, and at most 50")
}

/// Safe to print.
fn label(label: &Label) -> String {
    match (label.owner.as_deref().map(show::short), label.name.as_deref().map(show::short)) {
        (Some(owner), Some(name)) => format!("{owner}: {name}"),
        (owner, name) => owner.or(name).unwrap_or("(no type)".to_owned()),
    }
}

fn percent(part: f64, whole: f64) -> String {
    if whole == 0.0 { "-".to_owned() } else { format!("{:.0}%", part / whole * 100.0 + 0.0) }
}

/// With a sign even if it is positive.
fn signed(nanoseconds: i128) -> String {
    format!("{}{}", if nanoseconds > 0 { "+" } else { "" }, show::duration(nanoseconds))
}

/// The `most` items with the greatest weights, in their own order.
fn heaviest<T>(items: &[T], most: usize, weight: impl Fn(&T) -> u64) -> Vec<&T> {
    let mut places: Vec<usize> = (0..items.len()).collect();
    if items.len() > most {
        places.select_nth_unstable_by_key(most, |place| (std::cmp::Reverse(weight(&items[*place])), *place));
        places.truncate(most);
        places.sort_unstable();
    }
    places.into_iter().map(|place| &items[place]).collect()
}
