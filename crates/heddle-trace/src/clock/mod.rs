//! Vector clocks (Fidge 1988, Mattern 1989), computed in one pass over a trace.

pub(crate) mod frozen;
mod sweep;
pub(crate) mod tree;

pub(crate) use sweep::{Graph, Sweep};
use tree::Tree;

use crate::{EventId, ProcessId, Row, Trace};

/// What an event has in its past.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    /// Its own process's count may be out of date here, so that most events change no tree.
    tree: &'a Tree,
    columns: &'a Columns,
    process: ProcessId,
    own: u32,
}

/// Gives processes that start at about the same time neighbouring places in a clock.
pub(crate) struct Columns {
    of_process: Vec<u32>,
    /// By column.
    pub processes: Vec<ProcessId>,
    pub height: u32,
    /// If not, the columns are the caller's own, and a sweep only carries what it puts there.
    counts_events: bool,
}

/// Visits the events in [`Trace::order`], each with its clock. A clock is kept only while it is needed.
pub fn sweep(trace: &Trace, mut visit: impl FnMut(EventId, Clock)) {
    let columns = Columns::new(trace);
    Sweep::new(trace, &columns).run(
        |_, _| true,
        |_, _| {},
        |event, tree| visit(event, columns.clock(tree, trace.row(event))),
    );
}

/// How many pairs of events have no order.
pub fn concurrent_pairs(trace: &Trace) -> u64 {
    let (count, mut ordered, mut halves) = (trace.order().len() as u64, 0, 0);
    sweep(trace, |event, clock| {
        ordered += u64::from(clock.size()) - 1;
        halves += u64::from(trace.simultaneous(event).is_some());
    });
    // Each half of a rendezvous has the other in its past, so that pair was counted twice.
    count * count.saturating_sub(1) / 2 + halves / 2 - ordered
}

impl Clock<'_> {
    /// How many of that process's events are at or before this one.
    #[inline]
    pub fn get(&self, process: ProcessId) -> u32 {
        if process == self.process { self.own } else { self.stored(process) }
    }

    /// Visits the counts of the other processes that are not 0, at no cost for the rest.
    pub fn others(&self, mut visit: impl FnMut(ProcessId, u32)) {
        tree::visit(self.tree, self.columns.height, 0, &mut |column, count| {
            let process = self.columns.processes[column];
            if process != self.process {
                visit(process, count);
            }
        });
    }

    /// How many events are at or before this one.
    #[inline]
    pub fn size(&self) -> u32 {
        tree::size(self.tree) - self.stored(self.process) + self.own
    }

    #[inline]
    fn stored(&self, process: ProcessId) -> u32 {
        tree::get(self.tree, self.columns.height, self.columns.of(process))
    }
}

impl Columns {
    pub fn new(trace: &Trace) -> Self {
        let count = trace.processes().len();
        let mut of_process: Vec<u32> = (0..count as u32).collect();
        if count > tree::LANES {
            let rows = trace.order().iter().map(|event| trace.row(*event));
            let mut has_started = vec![false; count];
            let started: Vec<ProcessId> =
                rows.filter(|row| row.position == 0).map(|row| row.process).collect();
            started.iter().for_each(|process| has_started[process.index()] = true);
            let held_back = trace.processes().filter(|process| !has_started[process.index()]);
            for (process, column) in started.iter().copied().chain(held_back).zip(0..) {
                of_process[process.index()] = column;
            }
        }
        let mut processes: Vec<ProcessId> = trace.processes().collect();
        processes.sort_unstable_by_key(|process| of_process[process.index()]);
        Self { of_process, processes, height: tree::height(count), counts_events: true }
    }

    pub fn marks(count: usize) -> Self {
        Self {
            of_process: Vec::new(),
            processes: Vec::new(),
            height: tree::height(count),
            counts_events: false,
        }
    }

    #[inline]
    pub fn clock<'a>(&'a self, tree: &'a Tree, row: &Row) -> Clock<'a> {
        Clock { tree, columns: self, process: row.process, own: row.position + 1 }
    }

    #[inline]
    pub fn of(&self, process: ProcessId) -> usize {
        self.of_process[process.index()] as usize
    }
}
