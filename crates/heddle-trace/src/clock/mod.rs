//! Vector clocks (Fidge 1988, Mattern 1989), computed in one pass over a trace.

pub(crate) mod frozen;
pub(crate) mod tree;

use tree::Tree;

use crate::{Cause, EventId, ProcessId, Reason, Trace};

/// What an event has in its past.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    /// Its own process's count may be out of date here, so that most events change no tree.
    pub(crate) tree: &'a Tree,
    columns: &'a Columns,
    process: ProcessId,
    own: u32,
}

/// Gives processes that start at about the same time neighbouring places in a clock.
pub(crate) struct Columns {
    of_process: Vec<u32>,
    processes: Vec<ProcessId>,
    pub height: u32,
}

/// The clock of an event that others still need.
#[derive(Default)]
struct Sent {
    tree: Tree,
    column: u32,
    count: u32,
    uses: u32,
}

pub(crate) struct Sweep<'a> {
    trace: &'a Trace,
    columns: &'a Columns,
    trees: Vec<Tree>,
    /// For each event, how many it causes; and once it is passed, its place in `sent`.
    uses: Vec<u32>,
    sent: Vec<Sent>,
    free: Vec<u32>,
}

/// Visits the events in [`Trace::order`], each with its clock. A clock is kept only while it is needed.
pub fn sweep(trace: &Trace, mut visit: impl FnMut(EventId, Clock)) {
    Sweep::new(trace, &Columns::new(trace)).run(|_, _| true, &mut visit);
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
        Self { of_process, processes, height: tree::height(count) }
    }

    #[inline]
    pub fn of(&self, process: ProcessId) -> usize {
        self.of_process[process.index()] as usize
    }
}

impl<'a> Sweep<'a> {
    pub fn new(trace: &'a Trace, columns: &'a Columns) -> Self {
        let mut uses = vec![0; trace.len()];
        for cause in trace.all_causes().items().iter().filter(|cause| cause.reason != Reason::Rendezvous) {
            uses[cause.event.index()] += 1;
        }
        Self {
            trace,
            columns,
            trees: vec![None; trace.processes().len()],
            uses,
            sent: Vec::new(),
            free: Vec::new(),
        }
    }

    /// Takes only the causes that `follows` approves.
    pub fn run(mut self, follows: impl Fn(EventId, Cause) -> bool, mut visit: impl FnMut(EventId, Clock)) {
        let mut order = self.trace.order().iter().copied();
        while let Some(event) = order.next() {
            self.take_causes(event, &follows);
            let receive = self.trace.simultaneous(event).and_then(|_| order.next());
            if let Some(receive) = receive {
                self.take_causes(receive, &follows);
                self.meet(event, receive);
            }
            self.pass(event, &mut visit);
            receive.inspect(|receive| self.pass(*receive, &mut visit));
        }
    }

    #[inline]
    fn take_causes(&mut self, event: EventId, follows: impl Fn(EventId, Cause) -> bool) {
        let own = &mut self.trees[self.trace.row(event).process.index()];
        for &cause in self.trace.causes(event).iter().filter(|cause| cause.reason != Reason::Rendezvous) {
            let place = self.uses[cause.event.index()];
            let sent = &mut self.sent[place as usize];
            let (height, column) = (self.columns.height, sent.column as usize);
            // Whoever knows of an event knows its past.
            if tree::get(own, height, column) < sent.count && follows(event, cause) {
                tree::join(own, &sent.tree);
                tree::raise(own, height, column, sent.count);
            }
            sent.uses -= 1;
            if sent.uses == 0 {
                sent.tree = None;
                self.free.push(place);
            }
        }
    }

    fn meet(&mut self, send: EventId, receive: EventId) {
        let (send, receive) = (self.trace.row(send), self.trace.row(receive));
        let mut both = self.trees[send.process.index()].take();
        tree::join(&mut both, &self.trees[receive.process.index()].take());
        for row in [send, receive] {
            tree::raise(&mut both, self.columns.height, self.columns.of(row.process), row.position + 1);
        }
        self.trees[send.process.index()] = both.clone();
        self.trees[receive.process.index()] = both;
    }

    #[inline]
    fn pass(&mut self, event: EventId, mut visit: impl FnMut(EventId, Clock)) {
        let row = self.trace.row(event);
        let (process, count) = (row.process, row.position + 1);
        let own = &mut self.trees[process.index()];
        visit(event, Clock { tree: own, columns: self.columns, process, own: count });
        let uses = self.uses[event.index()];
        if uses > 0 {
            let place = self.free.pop().unwrap_or_else(|| {
                self.sent.push(Sent::default());
                self.sent.len() as u32 - 1
            });
            self.sent[place as usize] =
                Sent { tree: own.clone(), column: self.columns.of(process) as u32, count, uses };
            self.uses[event.index()] = place;
        }
        if count as usize == self.trace.events_of(process).len() {
            *own = None;
        }
    }
}
