//! Folds the steps of each call into one call, and finds those that went wrong.
//!
//! The steps, groups and abnormal events are those of the test system PSET*.

mod from_spans;
mod from_steps;
mod separate;
mod tables;

use std::borrow::Cow;

use crate::spans::Spans;
use crate::timing::Clocks;
use crate::{EventId, Finding, Kind, Symbol, Trace};

pub(crate) use from_spans::has_failed;
pub use tables::{Entry, Group, Member};

pub struct Calls<'a> {
    /// In the order in which their ids were first read, and then those of spans.
    pub all: Vec<Call<'a>>,
    /// The certain ones first.
    pub problems: Vec<Problem>,
    /// Steps with no `id`, which belong to no call.
    pub unmatched_steps: usize,
}

/// For spans the names are those of services, and the steps are the ends of the two spans.
#[derive(Clone, Debug, Default)]
pub struct Call<'a> {
    pub caller: Option<Symbol>,
    /// The process or group that was called.
    pub target: Option<Symbol>,
    pub entry: Option<Symbol>,
    /// Who executed it; the first, if several did.
    pub member: Option<Symbol>,
    pub outcome: Outcome,
    pub is_async: bool,
    pub call: Option<EventId>,
    pub queue: Option<EventId>,
    pub accept: Option<EventId>,
    /// The `return` or `reject`.
    pub reply: Option<EventId>,
    pub result: Option<EventId>,
    /// All its steps. Empty for spans.
    steps: Cow<'a, [EventId]>,
    /// Its id is ambiguous, so it has only its caller's steps.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    Completed,
    /// It was rejected, or one of its spans has the status of an error.
    Failed,
    #[default]
    Unfinished,
}

/// In nanoseconds. Each is None if one of its two steps is missing or has no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    /// From `queue` to `accept`.
    pub queue: Option<u64>,
    /// From `accept` to `return`.
    pub execution: Option<u64>,
    /// From `call` to `result`, or to `accept` if it is asynchronous.
    pub total: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub fault: Fault,
    /// Its place in [`Calls::all`]. None for a span, a message, or the steps of an ambiguous id.
    pub call: Option<usize>,
    /// Those that show it: the repeated steps, the step before the gap, the rejection or the span.
    pub events: Vec<EventId>,
    /// False if the rest of the run could still put it right.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Repeated(Kind),
    /// `by` is who should have taken the step.
    Missing {
        step: Kind,
        by: Option<Symbol>,
    },
    /// One process took two steps the wrong way round.
    OutOfOrder,
    /// A `return` or `result` is by another process than `by`, which accepted or made the call.
    WrongProcess {
        step: Kind,
        by: Symbol,
    },
    /// Several calls have one id, and nothing tells which of them the steps belong to.
    AmbiguousId,
    /// The `reject` gives the reason.
    Rejected,
    ErrorStatus,
    MissingParent,
    Message(Finding),
}

impl<'a> Calls<'a> {
    pub fn new(trace: &'a Trace, spans: &Spans) -> Self {
        let unmatched = trace
            .rows()
            .filter(|(event, row)| row.kind().is_call_step() && trace.id_number(*event).is_none());
        let mut calls = Self { all: Vec::new(), problems: Vec::new(), unmatched_steps: unmatched.count() };
        let future = Future { trace, is_complete: trace.is_complete() };
        calls.fold_steps(&future);
        calls.fold_spans(&future, spans);
        calls.problems.extend(trace.findings().iter().map(|&finding| {
            let is_certain = match finding {
                Finding::NeverReceived { send, by } => {
                    future.is_over_for(by.filter(|_| trace.row(send).channel.is_none()))
                }
                Finding::NeverSent { receive } => future.is_over_for(trace.row(receive).peer),
                Finding::ReceivedTwice { .. } | Finding::NotAddressed { .. } => true,
            };
            Problem { fault: Fault::Message(finding), call: None, events: Vec::new(), is_certain }
        }));
        calls.problems.sort_by_key(|problem| !problem.is_certain);
        calls
    }
}

/// The calls that steps make up, without a search for their problems.
pub fn folded(trace: &Trace) -> impl Iterator<Item = Call<'_>> {
    from_steps::fold(trace).0.into_iter()
}

impl Call<'_> {
    /// By their kinds, and then as they were read. Never empty.
    pub fn steps(&self) -> Vec<EventId> {
        match &*self.steps {
            [] => [self.call, self.accept, self.reply, self.result].into_iter().flatten().collect(),
            steps => steps.to_vec(),
        }
    }

    pub fn times(&self, clocks: &Clocks) -> Times {
        let between = |from: Option<EventId>, to: Option<EventId>| clocks.between(from?, to?);
        Times {
            queue: between(self.queue, self.accept),
            execution: between(self.accept, self.reply),
            total: between(self.call, if self.is_async { self.accept } else { self.result }),
        }
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Unfinished => "unfinished",
        }
    }
}

/// What may still happen after the end of the log.
struct Future<'a> {
    trace: &'a Trace,
    is_complete: bool,
}

impl Future<'_> {
    /// Whether the trace has all that this process, or any if there is none, will ever do.
    fn is_over_for(&self, name: Option<Symbol>) -> bool {
        let trace = self.trace;
        let last = || trace.events_of(trace.process_named(name?)?).last();
        self.is_complete || last().is_some_and(|last| trace.row(*last).kind() == Kind::Exit)
    }
}
