//! What a search has found, and whether that is all it was asked for.

use heddle_model::{FaultId, FaultKind, ProcessId};

use super::{End, Job};

/// Something of note about a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Fault(FaultId),
    Deadlock,
    EndlessAtomic,
    /// The state is the start of what [`Job::shape`] looks for.
    Shape,
}

pub struct Find {
    pub event: Event,
    pub place: Place,
    /// Empty unless the find is a cycle.
    pub cycle: Cycle,
}

/// Each state after the first, ending with the first, and who must move to reach it.
pub type Cycle = Vec<(Vec<u64>, Option<ProcessId>)>;

/// The state in whose expansion an event happens.
pub enum Place {
    Setup,
    Stored(u32),
    /// The last of these states, each a successor of the one before, from the initial one.
    Path(Vec<Vec<u64>>),
}

pub struct Findings<'a> {
    job: &'a Job<'a>,
    pub finds: Vec<Find>,
    outgrown: Option<FaultId>,
}

impl<'a> Findings<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, finds: Vec::new(), outgrown: None }
    }

    fn alike(&self, one: Event, other: Event) -> bool {
        let (Event::Fault(one), Event::Fault(other)) = (one, other) else { return one == other };
        let identity = |fault: FaultId| {
            let fault = &self.job.model.faults[fault];
            let site = &self.job.model.sites[fault.site];
            (fault.kind, site.line, site.column, &site.file)
        };
        identity(one) == identity(other)
    }

    /// Keeps the event if it is news. A dive says how deep it is, and its find gives way to a
    /// shallower dive's, or to the shortest one of an exact search.
    pub fn report(
        &mut self,
        event: Event,
        dive: Option<usize>,
        place: impl FnOnce() -> Place,
    ) -> Option<&mut Find> {
        let is_wanted = match event {
            Event::Fault(fault) if self.job.model.faults[fault].kind == FaultKind::Outgrown => {
                self.outgrown.get_or_insert(fault);
                false
            }
            Event::Fault(fault) => self.job.faults[fault.index()],
            Event::Deadlock => self.job.deadlocks,
            Event::EndlessAtomic => self.job.endless_atomics,
            Event::Shape => true,
        };
        if !is_wanted {
            return None;
        }
        let covers = |find: &Find| !self.job.settings.keep_going || self.alike(find.event, event);
        match self.finds.iter().position(covers) {
            Some(known) if self.finds[known].dive().is_none_or(|depth| Some(depth) <= dive) => return None,
            Some(known) => _ = self.finds.remove(known),
            None => {}
        }
        self.finds.push(Find { event, place: place(), cycle: Vec::new() });
        self.finds.last_mut()
    }

    /// Whether enough has been found, if only by a dive.
    pub fn is_covered(&self) -> bool {
        !self.job.settings.keep_going && !self.finds.is_empty()
    }

    pub fn deepest_dive(&self) -> Option<usize> {
        self.finds.iter().filter_map(Find::dive).max()
    }

    /// Fails if there is no reason to search any further.
    pub fn go_on(&self) -> Result<(), End> {
        match self.outgrown {
            Some(fault) => Err(End::Outgrown(fault)),
            None if self.is_covered() && self.deepest_dive().is_none() => Err(End::Settled),
            None => Ok(()),
        }
    }
}

impl Find {
    /// The length of the path, if a dive found it.
    fn dive(&self) -> Option<usize> {
        if let Place::Path(path) = &self.place { Some(path.len()) } else { None }
    }
}
