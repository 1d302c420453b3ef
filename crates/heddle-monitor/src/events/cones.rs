//! The causal past and future of any set of events, in one pass and with no clocks.

use fixedbitset::FixedBitSet;
use heddle_trace::{EventId, Trace};

/// The events at or before any of `ends`, by their index.
pub fn past(trace: &Trace, ends: impl IntoIterator<Item = EventId>) -> FixedBitSet {
    let mut past = with_halves(trace, ends);
    for &event in trace.order().iter().rev() {
        if past.contains(event.index()) {
            let causes = trace.causes(event).iter().map(|cause| cause.event).chain(trace.previous(event));
            past.extend(causes.flat_map(|cause| halves(trace, cause)));
        }
    }
    past
}

/// The events at or after any of `starts`, by their index.
pub fn future(trace: &Trace, starts: impl IntoIterator<Item = EventId>) -> FixedBitSet {
    let mut future = with_halves(trace, starts);
    let order = if future.is_clear() { &[] } else { trace.order() };
    for &event in order {
        let mut causes = trace.causes(event).iter().map(|cause| cause.event).chain(trace.previous(event));
        if causes.any(|cause| future.contains(cause.index())) {
            future.extend(halves(trace, event));
        }
    }
    future
}

fn with_halves(trace: &Trace, events: impl IntoIterator<Item = EventId>) -> FixedBitSet {
    let mut set = FixedBitSet::with_capacity(trace.len());
    set.extend(events.into_iter().flat_map(|event| halves(trace, event)));
    set
}

fn halves(trace: &Trace, event: EventId) -> impl Iterator<Item = usize> {
    [event].into_iter().chain(trace.simultaneous(event)).map(EventId::index)
}
