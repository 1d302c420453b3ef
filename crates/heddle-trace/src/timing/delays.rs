//! What held each event up.

use fixedbitset::FixedBitSet;

use super::Clocks;
use crate::{Cause, EventId, Kind, Reason, Trace};

pub(super) struct Delays<'a> {
    pub trace: &'a Trace,
    pub clocks: &'a Clocks,
    /// The processes that write a `wait` when they block. For the others, blocking is inferred.
    writes_waits: FixedBitSet,
}

impl<'a> Delays<'a> {
    pub fn new(trace: &'a Trace, clocks: &'a Clocks) -> Self {
        // A last wait tells nothing, since some logs write only the one that never ended.
        let waits =
            trace.rows().filter(|(event, row)| row.kind() == Kind::Wait && trace.next(*event).is_some());
        let mut writes_waits = FixedBitSet::with_capacity(trace.processes().len());
        waits.for_each(|(_, row)| writes_waits.insert(row.process.index()));
        Self { trace, clocks, writes_waits }
    }

    /// The event of another process that this one had to wait for. None if it was its own process
    /// that took the time.
    #[inline]
    pub fn held_up_by(&self, event: EventId) -> Option<Cause> {
        let (trace, clocks) = (self.trace, self.clocks);
        if let Some(partner) = trace.simultaneous(event)
            && self.arrival(partner) > self.arrival(event)
        {
            return Some(Cause { event: partner, reason: Reason::Rendezvous });
        }
        let causes = trace.causes(event).iter().filter(|cause| cause.reason != Reason::Rendezvous);
        let cause = *causes.max_by_key(|cause| clocks.earliest(cause.event))?;
        let Some(previous) = trace.previous(event) else { return Some(cause) };
        let (row, since) = (trace.row(event), clocks.earliest(previous));
        let has_waited = trace.row(previous).kind() == Kind::Wait && clocks.earliest(event) > since;
        let may_have_waited =
            !self.writes_waits[row.process.index()] || matches!(row.kind(), Kind::Result | Kind::Join);
        (has_waited || (may_have_waited && clocks.earliest(cause.event) > since)).then_some(cause)
    }

    /// Orders the halves of a rendezvous by when they were ready: one that did not wait came last.
    fn arrival(&self, event: EventId) -> (bool, u64) {
        match self.trace.previous(event) {
            Some(previous) => (self.trace.row(previous).kind() != Kind::Wait, self.clocks.earliest(previous)),
            None => (
                true,
                self.trace
                    .causes(event)
                    .iter()
                    .filter(|cause| cause.reason != Reason::Rendezvous)
                    .map(|cause| self.clocks.earliest(cause.event))
                    .max()
                    .unwrap_or(0),
            ),
        }
    }
}
