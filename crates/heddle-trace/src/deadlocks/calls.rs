//! How far each call without a result has come.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::channels::matching::{Content, Parcel};
use crate::{ChannelName, EventId, Kind, ProcessId, Symbol, Trace};

#[derive(Default)]
pub(super) struct OpenCalls {
    /// The steps of each, by its caller and the number of its id. Callers may count their ids apart.
    steps: FxHashMap<(ProcessId, usize), Vec<EventId>>,
    /// A caller for each id, for a process that waits for a call that it did not make.
    callers: FxHashMap<usize, ProcessId>,
    /// The id of each process's latest one that is not asynchronous.
    latest: FxHashMap<ProcessId, (EventId, usize)>,
    /// A trace may show no more of its calls than `call` and `accept`.
    pub shows_returns: bool,
}

pub(super) enum Progress {
    /// The response is on its way.
    Answered,
    /// It waits to be accepted by this process or group, if the trace says which.
    Pending(Option<Symbol>),
    Executing(Vec<Symbol>),
}

impl OpenCalls {
    pub fn new(trace: &Trace) -> Self {
        let mut calls = Self::default();
        for steps in crate::calls::folded(trace).filter(|call| !call.is_partial).map(|call| call.steps()) {
            let (first, last) = (steps[0], trace.row(steps[steps.len() - 1]).kind());
            calls.shows_returns |= last >= Kind::Return;
            let Some(id) = trace.id_number(first).filter(|_| last != Kind::Result) else { continue };
            for &call in steps.iter().filter(|step| is_blocking_call(trace, **step)) {
                let latest = calls.latest.entry(trace.row(call).process).or_insert((call, id));
                *latest = (*latest).max((call, id));
            }
            calls.callers.insert(id, trace.row(first).process);
            calls.steps.insert((trace.row(first).process, id), steps);
        }
        calls
    }

    /// That of the call with this id, or else of the caller's latest.
    pub fn progress(&self, trace: &Trace, caller: ProcessId, id: Option<&str>) -> Option<Progress> {
        let id = match id {
            Some(id) => trace.find_id(id)?,
            None => self.latest.get(&caller)?.1,
        };
        let steps =
            self.steps.get(&(caller, id)).or_else(|| self.steps.get(&(*self.callers.get(&id)?, id)))?;
        Some(progress(trace, steps))
    }

    /// The calls that wait to be accepted. One for a group, or for nobody, has no known channel.
    pub fn parcels(&self, trace: &Trace) -> impl Iterator<Item = Parcel<'static>> {
        self.steps.values().filter_map(|steps| {
            let Progress::Pending(callee) = progress(trace, steps) else { return None };
            let callee = callee.filter(|callee| trace.process_named(*callee).is_some());
            Some(Parcel {
                sender: trace.process_symbol(trace.row(steps[0]).process),
                channel: callee.map_or(ChannelName::Unknown, ChannelName::Calls),
                to: None,
                content: Content::Sent { send: steps[0], is_first: true },
            })
        })
    }
}

pub(super) fn is_blocking_call(trace: &Trace, event: EventId) -> bool {
    trace.row(event).kind() == Kind::Call && trace.field(event, "async") != Some(true)
}

fn progress(trace: &Trace, steps: &[EventId]) -> Progress {
    let last = trace.row(steps[steps.len() - 1]);
    let furthest = || steps.iter().map(|step| trace.row(*step)).filter(|row| row.kind() == last.kind());
    match last.kind() {
        Kind::Return | Kind::Reject => Progress::Answered,
        Kind::Accept => {
            Progress::Executing(furthest().map(|row| trace.process_symbol(row.process)).collect())
        }
        Kind::Queue => Progress::Pending(Some(trace.process_symbol(last.process))),
        Kind::Relay => {
            // The path of relays ends at a process that has not passed it on.
            let relays: FxHashSet<_> = furthest().map(|row| trace.process_symbol(row.process)).collect();
            Progress::Pending(furthest().filter_map(|row| row.peer).find(|peer| !relays.contains(peer)))
        }
        _ => Progress::Pending(last.peer),
    }
}
