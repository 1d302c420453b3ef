//! Whether a span waited for its child. No format records that, so it is inferred, and a doubt counts
//! against it: a missing edge makes two events look concurrent, but a false one hides a race.

use super::model::{Outcome, Span};
use crate::spans::Role;

const MICROSECOND: u64 = 1_000;
const MILLISECOND: u64 = 1_000_000;

pub fn waited_for(parent: &Span, child: &Span) -> bool {
    let (Some(parent_end), Some(child_end)) = (parent.end, child.end) else { return false };
    let shares_clock = (parent.service, parent.instance) == (child.service, child.instance);
    let is_message = child.role == Role::Consumer || parent.role == Role::Producer && !shares_clock;
    let is_abandoned = parent.role == Role::Client && parent.outcome == Outcome::GaveUp;
    // Durations are the one comparison that skew cannot spoil.
    let is_longer = child_end.saturating_sub(child.start) > parent_end.saturating_sub(parent.start);
    if child.is_detached || is_message || is_abandoned || is_longer {
        return false;
    }
    let Some(overhang) = child_end.checked_sub(parent_end).filter(|&overhang| overhang > 0) else {
        return true;
    };
    if parent.outcome != Outcome::Unremarkable {
        return false;
    }
    // A client that succeeded had its response, whatever the server's clock says.
    let is_answered_call = !shares_clock && (parent.role, child.role) == (Role::Client, Role::Server);
    is_answered_call || overhang <= rounding_error([parent.start, child.start], [parent_end, child_end])
}

/// How much later than its parent a child can seem to end, only because of how the times were written.
fn rounding_error(starts: [u64; 2], ends: [u64; 2]) -> u64 {
    let in_whole = |times: [u64; 2], unit| times.iter().all(|time| time % unit == 0);
    if in_whole(starts, MILLISECOND) && !in_whole(ends, MILLISECOND) {
        // The start is cut to milliseconds and an exact duration is added, as in JavaScript.
        MILLISECOND
    } else if in_whole(starts, MICROSECOND) && in_whole(ends, MICROSECOND) {
        // Jaeger cuts the start and the duration apart.
        MICROSECOND
    } else {
        0
    }
}
