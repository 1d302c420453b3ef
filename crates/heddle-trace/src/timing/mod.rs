//! Where a run's time went, by clocks that are first corrected to agree with causality.

mod attributes;
mod between;
mod breakdown;
mod clocks;
mod contrast;
mod delays;
mod latency;
mod offsets;
mod path;
mod percentiles;
mod requests;

use serde::Serialize;

use crate::spans::Spans;
use crate::{EventId, Symbol, Trace, calls};

pub use attributes::Attribute;
pub use between::{Barrier, Between};
pub use breakdown::Breakdown;
pub use clocks::{Clocks, Correction};
pub use contrast::{Contrast, Difference, Example, FEWEST_TO_CONTRAST, Side, Usage};
pub use latency::{Latency, Measured};
pub use path::{CriticalPath, Leg};
pub use percentiles::Percentiles;
pub use requests::{Branch, Group, Requests};

/// The figures of a run by name, so that those of two runs can be set side by side.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub breakdowns: Vec<Breakdown>,
    pub latencies: Vec<Latency>,
}

/// What a figure is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Label {
    /// A process, a service, a call's target or a channel.
    pub owner: Option<String>,
    /// An operation, an entry or a message's type.
    pub name: Option<String>,
}

/// A part of the length of a critical path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Share {
    #[serde(flatten)]
    pub label: Label,
    pub length: u64,
    /// How often the path passes through it.
    pub count: f64,
}

/// A [`Label`] in symbols.
type Names = (Option<Symbol>, Option<Symbol>);

impl Profile {
    pub fn new(trace: &Trace, clocks: &Clocks, spans: &Spans) -> Self {
        if !clocks.has_times() {
            return Self::default();
        }
        let calls: Vec<_> = calls::folded(trace).collect();
        let (breakdowns, latencies) = rayon::join(
            || breakdown::breakdowns(&delays::Delays::new(trace, clocks), &calls, spans),
            || latency::latencies(trace, clocks, &calls, spans),
        );
        Self { breakdowns, latencies }
    }
}

impl CriticalPath {
    /// The path to `end`, or to the end of the run. If there are times, it is cut at that of `start`.
    pub fn new(trace: &Trace, clocks: &Clocks, start: Option<EventId>, end: Option<EventId>) -> Self {
        match clocks.has_times() {
            true => Self::by_time(&delays::Delays::new(trace, clocks), start, end),
            false => Self::by_steps(trace, end),
        }
    }
}

impl Label {
    fn new(trace: &Trace, (owner, name): Names) -> Self {
        let [owner, name] = [owner, name].map(|symbol| Some(trace.name(symbol?).to_owned()));
        Self { owner, name }
    }
}

impl Share {
    /// The longest first.
    fn ranked(shares: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut shares: Vec<Self> = shares.collect();
        shares.sort_unstable_by(|one, other| (other.length, &one.label).cmp(&(one.length, &other.label)));
        shares
    }
}
