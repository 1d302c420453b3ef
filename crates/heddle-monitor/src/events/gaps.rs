//! Where a log, or its sampling, has left out a cause.

use fixedbitset::FixedBitSet;
use heddle_trace::{EventId, Kind};
use rayon::prelude::*;
use serde_json::value::RawValue;

use super::classes::EVENTS_IN_A_TASK;
use super::{View, cones};
use crate::rules::{Claim, Rules, Succession};

/// The events at or after one whose send, call or parent span is missing. Empty if no rule asks.
pub fn events_after_gaps(view: &View, rules: &Rules) -> FixedBitSet {
    let trace = view.trace;
    let looks_back =
        |claim: &Claim| matches!(claim, Claim::Succession(Succession { is_causal: true, first: None, .. }));
    if !rules.rules.iter().any(|rule| looks_back(&rule.claim)) {
        return FixedBitSet::new();
    }
    let is_gap = |&event: &EventId| match trace.row(event).kind() {
        Kind::Receive => trace.causes(event).is_empty(),
        Kind::Begin => {
            trace.causes(event).is_empty()
                && trace.field::<Option<&RawValue>>(event, "parent").flatten().is_some()
        }
        kind => kind.is_call_step() && kind != Kind::Call && view.origin(event).is_none(),
    };
    let gaps: Vec<EventId> =
        trace.order().par_iter().with_min_len(EVENTS_IN_A_TASK).copied().filter(is_gap).collect();
    cones::future(trace, gaps)
}
