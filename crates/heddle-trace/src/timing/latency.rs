//! How long each type of message, each entry and each operation took.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Clocks, Label, Percentiles};
use crate::calls::Call;
use crate::spans::Spans;
use crate::{ChannelName, Kind, Trace};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Latency {
    pub of: Measured,
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub times: Percentiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measured {
    /// From send to receive, by channel and type.
    Message,
    /// From call to result, by target and entry.
    Call,
    /// From begin to end, by service and name.
    Span,
}

/// Those that took the most time in all come first.
pub(super) fn latencies(trace: &Trace, clocks: &Clocks, calls: &[Call], spans: &Spans) -> Vec<Latency> {
    let messages = trace.messages().iter().filter_map(|message| {
        let (send, receive) = (message.send?, message.receive?);
        let channel = match trace.channel(message.channel).name {
            ChannelName::Named(name) => Some(name),
            _ => None,
        };
        let row = trace.row(receive);
        let name = trace.row(send).message_type.or(row.message_type);
        (row.kind() == Kind::Receive)
            .then_some(((Measured::Message, channel, name), clocks.between(send, receive)?))
    });
    let calls = calls
        .iter()
        .filter_map(|call| Some(((Measured::Call, call.target, call.entry), call.times(clocks).total?)));
    let spans = spans.all.iter().filter_map(|span| {
        Some(((Measured::Span, span.service, span.name), clocks.between(span.begin, span.end?)?))
    });
    let mut durations: FxHashMap<_, Vec<u64>> = FxHashMap::default();
    messages.chain(calls).chain(spans).for_each(|(key, time)| durations.entry(key).or_default().push(time));
    let latencies = durations.into_iter().filter_map(|((of, owner, name), mut durations)| {
        Some(Latency { of, label: Label::new(trace, (owner, name)), times: Percentiles::of(&mut durations)? })
    });
    let mut latencies: Vec<Latency> = latencies.collect();
    let weight = |each: &Latency| (each.of, Reverse(each.times.count as u128 * u128::from(each.times.mean)));
    latencies.sort_unstable_by(|one, other| (weight(one), &one.label).cmp(&(weight(other), &other.label)));
    latencies
}
