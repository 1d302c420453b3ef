//! Merges the processes' events into one sequence in which causes come first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;

use super::Links;
use crate::{Cause, Error, EventId, Events, Fault, Lists, ProcessId, Reason, Trace};

/// A message names no more of a cycle's events than this.
const SHOWN_OF_CYCLE: usize = 12;

struct Merge<'a> {
    events: &'a Events,
    links: &'a Links,
    causes: &'a Lists<Cause>,
    order: Vec<EventId>,
    done: FixedBitSet,
    held: FixedBitSet,
    heads: Vec<Head>,
    /// For each event, the first of the processes that wait for it.
    waiting: Vec<Option<ProcessId>>,
    /// Earlier times first, so that the sequence reads like the run.
    ready: BinaryHeap<Reverse<(u64, EventId)>>,
}

#[derive(Clone, Copy, Default)]
struct Head {
    position: u32,
    /// How many of that event's causes are known to be done.
    causes_done: u32,
    /// It needs only the other half of its rendezvous.
    has_arrived: bool,
    next_waiting: Option<ProcessId>,
}

/// Leaves out the `held` events and all that follows them.
pub fn sort(
    events: &Events,
    links: &Links,
    causes: &Lists<Cause>,
    held: &[EventId],
) -> Result<Vec<EventId>, Error> {
    let is_in_order = causes.iter().enumerate().all(|(event, causes)| {
        causes.iter().all(|cause| cause.event.index() < event && cause.reason != Reason::Rendezvous)
    });
    if is_in_order && held.is_empty() && links.by_process.items().len() == events.len() {
        return Ok(events.rows().map(|(event, _)| event).collect());
    }
    let mut merge = Merge {
        events,
        links,
        causes,
        order: Vec::with_capacity(events.len()),
        done: FixedBitSet::with_capacity(events.len()),
        held: FixedBitSet::with_capacity(events.len()),
        heads: vec![Head::default(); events.processes().len()],
        waiting: vec![None; events.len()],
        ready: BinaryHeap::new(),
    };
    merge.held.extend(held.iter().map(|event| event.index()));
    events.processes().for_each(|process| merge.examine(process));
    while let Some(Reverse((_, event))) = merge.ready.pop() {
        merge.emit(event);
        merge.simultaneous(event).inspect(|receive| merge.emit(*receive));
    }
    merge.cycle().map_or(Ok(merge.order), Err)
}

/// A sequence for the trace with other causes, unless those form a cycle.
pub fn resort(trace: &Trace, causes: &Lists<Cause>) -> Option<Vec<EventId>> {
    sort(trace, trace.links(), causes, &[]).ok()
}

impl Merge<'_> {
    fn head(&self, process: ProcessId) -> Option<EventId> {
        self.links.by_process.get(process.index()).get(self.heads[process.index()].position as usize).copied()
    }

    fn simultaneous(&self, event: EventId) -> Option<EventId> {
        self.links.simultaneous.get(event.index()).copied().flatten()
    }

    /// Puts the process's next event among the ready ones, or makes it wait for a cause.
    fn examine(&mut self, process: ProcessId) {
        let Some(mut event) = self.head(process).filter(|event| !self.held[event.index()]) else { return };
        let head = &mut self.heads[process.index()];
        for cause in &self.causes.get(event.index())[head.causes_done as usize..] {
            if cause.reason != Reason::Rendezvous && !self.done[cause.event.index()] {
                head.next_waiting = self.waiting[cause.event.index()].replace(process);
                return;
            }
            head.causes_done += 1;
        }
        if let Some(other) = self.simultaneous(event) {
            self.heads[process.index()].has_arrived = true;
            let partner = self.events.row(other).process;
            if !self.heads[partner.index()].has_arrived || self.head(partner) != Some(other) {
                return;
            }
            if self.events.row(other).kind() == crate::Kind::Send {
                event = other;
            }
        }
        self.ready.push(Reverse((self.events.row(event).time().unwrap_or(0), event)));
    }

    fn emit(&mut self, event: EventId) {
        let row = self.events.row(event);
        self.order.push(event);
        self.done.insert(event.index());
        self.heads[row.process.index()] = Head { position: row.position + 1, ..Head::default() };
        self.examine(row.process);
        let mut waiting = self.waiting[event.index()];
        while let Some(process) = waiting {
            waiting = self.heads[process.index()].next_waiting;
            self.examine(process);
        }
    }

    /// The event that the process's next one waits for, unless that is held back.
    fn obstacle(&self, process: ProcessId) -> Option<EventId> {
        let event = self.head(process).filter(|event| !self.held[event.index()])?;
        let causes = self.causes.get(event.index());
        causes
            .get(self.heads[process.index()].causes_done as usize)
            .map(|cause| cause.event)
            .or(self.simultaneous(event))
    }

    /// Each stuck process waits for one other, so following them ends in a cycle or at a held event.
    fn cycle(&self) -> Option<Error> {
        let mut visits = vec![None; self.heads.len()];
        let on_cycle = self.events.processes().find_map(|start| {
            let mut process = start;
            while visits[process.index()].is_none() {
                visits[process.index()] = Some(start);
                process = self.events.row(self.obstacle(process)?).process;
            }
            (visits[process.index()] == Some(start)).then_some(process)
        })?;
        let (mut cycle, mut process) = (Vec::new(), on_cycle);
        while cycle.is_empty() || process != on_cycle {
            let obstacle = self.obstacle(process)?;
            cycle.extend([self.head(process)?, obstacle]);
            process = self.events.row(obstacle).process;
        }
        cycle.push(cycle[0]);
        cycle.dedup();
        cycle.reverse();
        let describe = |event: &EventId| {
            let kind = self.events.name(self.events.row(*event).kind_name);
            format!("the {kind} {} ({})", self.events.address(*event), self.events.place(*event))
        };
        let mut shown: Vec<String> = cycle.iter().take(SHOWN_OF_CYCLE).map(describe).collect();
        shown
            .extend((cycle.len() > SHOWN_OF_CYCLE).then(|| format!("{} more", cycle.len() - SHOWN_OF_CYCLE)));
        shown.extend((cycle.len() == 1).then(|| "itself".to_owned()));
        Some(self.events.place(cycle[0]).error(Fault::Cycle(shown)))
    }
}
