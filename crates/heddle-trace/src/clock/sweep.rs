//! Carries clocks along the edges of a run, and keeps each only while it is needed.

use super::Columns;
use super::tree::{self, Tree};
use crate::{Cause, EventId, Lists, Reason, Trace};

/// The causes of each event, and a sequence that respects them.
pub(crate) type Graph<'a> = (&'a Lists<Cause>, &'a [EventId]);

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
    graph: Graph<'a>,
    columns: &'a Columns,
    trees: Vec<Tree>,
    /// For each event, how many it causes; and once it is passed, its place in `sent`.
    uses: Vec<u32>,
    sent: Vec<Sent>,
    free: Vec<u32>,
}

impl<'a> Sweep<'a> {
    pub fn new(trace: &'a Trace, columns: &'a Columns) -> Self {
        Self::over(trace, trace.graph(), columns)
    }

    pub fn over(trace: &'a Trace, graph: Graph<'a>, columns: &'a Columns) -> Self {
        let mut uses = vec![0; trace.len()];
        for cause in graph.0.items().iter().filter(|cause| cause.reason != Reason::Rendezvous) {
            uses[cause.event.index()] += 1;
        }
        let trees = vec![None; trace.processes().len()];
        Self { trace, graph, columns, trees, uses, sent: Vec::new(), free: Vec::new() }
    }

    /// Takes only the causes that `follows` approves. `arrive` sees an event's clock before it meets
    /// the other half of a rendezvous, and `pass` sees it after.
    pub fn run(
        mut self,
        follows: impl Fn(EventId, Cause) -> bool,
        mut arrive: impl FnMut(EventId, &mut Tree),
        mut pass: impl FnMut(EventId, &Tree),
    ) {
        let mut order = self.graph.1.iter().copied();
        while let Some(event) = order.next() {
            arrive(event, self.take_causes(event, &follows));
            let receive = self.trace.simultaneous(event).and_then(|_| order.next());
            if let Some(receive) = receive {
                arrive(receive, self.take_causes(receive, &follows));
                self.meet(event, receive);
            }
            self.pass(event, &mut pass);
            receive.inspect(|receive| self.pass(*receive, &mut pass));
        }
    }

    #[inline]
    fn take_causes(&mut self, event: EventId, follows: impl Fn(EventId, Cause) -> bool) -> &mut Tree {
        let own = &mut self.trees[self.trace.row(event).process.index()];
        for &cause in
            self.graph.0.get(event.index()).iter().filter(|cause| cause.reason != Reason::Rendezvous)
        {
            let place = self.uses[cause.event.index()];
            let sent = &mut self.sent[place as usize];
            let (height, column) = (self.columns.height, sent.column as usize);
            // Whoever knows of an event knows its past.
            let is_known = self.columns.counts_events && tree::get(own, height, column) >= sent.count;
            if !is_known && follows(event, cause) {
                tree::join(own, &sent.tree);
                tree::raise(own, height, column, sent.count);
            }
            sent.uses -= 1;
            if sent.uses == 0 {
                sent.tree = None;
                self.free.push(place);
            }
        }
        own
    }

    fn meet(&mut self, send: EventId, receive: EventId) {
        let (send, receive) = (self.trace.row(send), self.trace.row(receive));
        let mut both = self.trees[send.process.index()].take();
        tree::join(&mut both, &self.trees[receive.process.index()].take());
        for row in [send, receive].into_iter().filter(|_| self.columns.counts_events) {
            tree::raise(&mut both, self.columns.height, self.columns.of(row.process), row.position + 1);
        }
        self.trees[send.process.index()] = both.clone();
        self.trees[receive.process.index()] = both;
    }

    #[inline]
    fn pass(&mut self, event: EventId, mut visit: impl FnMut(EventId, &Tree)) {
        let row = self.trace.row(event);
        let own = &mut self.trees[row.process.index()];
        visit(event, own);
        let uses = self.uses[event.index()];
        if uses > 0 {
            let place = self.free.pop().unwrap_or_else(|| {
                self.sent.push(Sent::default());
                self.sent.len() as u32 - 1
            });
            let (column, count) = if self.columns.counts_events {
                (self.columns.of(row.process) as u32, row.position + 1)
            } else {
                (0, 0)
            };
            self.sent[place as usize] = Sent { tree: own.clone(), column, count, uses };
            self.uses[event.index()] = place;
        }
        if row.position as usize + 1 == self.trace.events_of(row.process).len() {
            *own = None;
        }
    }
}
