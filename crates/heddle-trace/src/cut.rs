//! A moment of a run that could have been observed.

use crate::{EventId, ProcessId, Trace};

/// The first so many events of each process, with all their causes and both halves of each rendezvous.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cut {
    lengths: Vec<u32>,
}

impl Cut {
    /// Before every event.
    pub fn start(trace: &Trace) -> Self {
        Self { lengths: vec![0; trace.processes().len()] }
    }

    /// After every event.
    pub fn end(trace: &Trace) -> Self {
        Self { lengths: trace.processes().map(|process| trace.events_of(process).len() as u32).collect() }
    }

    /// The least cut that holds this one and these events.
    pub fn with(mut self, trace: &Trace, events: impl IntoIterator<Item = EventId>) -> Self {
        let mut pending = Vec::from_iter(events);
        while let Some(event) = pending.pop() {
            let row = trace.row(event);
            let length = &mut self.lengths[row.process.index()];
            let added = trace.events_of(row.process).get(*length as usize..=row.position as usize);
            *length = (*length).max(row.position + 1);
            for &event in added.unwrap_or_default() {
                pending.extend(trace.causes(event).iter().map(|cause| cause.event));
                pending.extend(trace.simultaneous(event));
            }
        }
        self
    }

    /// The last event that it holds of each process.
    pub fn frontier<'a>(&'a self, trace: &'a Trace) -> impl Iterator<Item = EventId> + 'a {
        trace
            .processes()
            .filter_map(|process| trace.events_of(process)[..self.length(process)].last().copied())
    }

    /// How many events of that process it holds.
    pub fn length(&self, process: ProcessId) -> usize {
        self.lengths[process.index()] as usize
    }

    /// How many events it holds.
    pub fn size(&self) -> usize {
        self.lengths.iter().map(|length| *length as usize).sum()
    }

    #[inline]
    pub fn holds(&self, trace: &Trace, event: EventId) -> bool {
        let row = trace.row(event);
        row.position < self.lengths[row.process.index()]
    }

    /// Takes in the next event of a process, whose causes it must hold already.
    pub(crate) fn advance(&mut self, process: ProcessId) {
        self.lengths[process.index()] += 1;
    }
}
