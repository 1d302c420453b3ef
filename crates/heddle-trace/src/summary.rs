//! The size and shape of a run.

use std::cmp::Reverse;

use crate::{ProcessId, Symbol, Trace, clock};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub processes: Vec<ProcessSummary>,
    pub events: usize,
    /// Those that were both sent and received, once for each receiver.
    pub messages: usize,
    pub concurrent_pairs: u64,
    /// The least and the greatest `time`, uncorrected.
    pub times: Option<(u64, u64)>,
    /// How many events have each kind, the most frequent first.
    pub kinds: Vec<(Symbol, usize)>,
    /// The same for each `type`, where a receive does not count its message again.
    pub types: Vec<(Symbol, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProcessSummary {
    pub process: ProcessId,
    pub events: usize,
    pub sent: usize,
    pub received: usize,
}

impl Summary {
    pub fn new(trace: &Trace) -> Self {
        let (concurrent_pairs, summary) =
            rayon::join(|| clock::concurrent_pairs(trace), || Self::counted(trace));
        Self { concurrent_pairs, ..summary }
    }

    fn counted(trace: &Trace) -> Self {
        let start = |process| ProcessSummary {
            process,
            events: trace.events_of(process).len(),
            sent: 0,
            received: 0,
        };
        let mut processes: Vec<ProcessSummary> = trace.processes().map(start).collect();
        let mut messages = 0;
        for message in trace.messages() {
            message.send.inspect(|send| processes[trace.row(*send).process.index()].sent += 1);
            message.receive.inspect(|receive| processes[trace.row(*receive).process.index()].received += 1);
            messages += usize::from(message.send.is_some() && message.receive.is_some());
        }
        processes.retain(|process| process.events > 0);
        let (mut kinds, mut types) = (vec![0; trace.symbol_count()], vec![0; trace.symbol_count()]);
        let mut times: Option<(u64, u64)> = None;
        for &event in trace.order() {
            let row = trace.row(event);
            kinds[row.kind_name.index()] += 1;
            let is_repeated =
                |_: &Symbol| trace.send_of(event).is_some_and(|send| trace.row(send).message_type.is_some());
            row.message_type.filter(|name| !is_repeated(name)).inspect(|name| types[name.index()] += 1);
            if let Some(time) = row.time() {
                times = Some(times.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
            }
        }
        let ranked = |counts: Vec<usize>| {
            let used = counts.into_iter().enumerate().filter(|(_, count)| *count > 0);
            let mut ranked: Vec<(Symbol, usize)> =
                used.map(|(name, count)| (Symbol::new(name), count)).collect();
            ranked.sort_by_key(|(name, count)| (Reverse(*count), trace.name(*name)));
            ranked
        };
        let (events, kinds, types) = (trace.order().len(), ranked(kinds), ranked(types));
        Self { processes, events, messages, concurrent_pairs: 0, times, kinds, types }
    }
}
