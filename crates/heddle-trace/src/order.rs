//! Happened-before (Lamport 1978), for any two events.

use std::collections::VecDeque;

use crate::clock::frozen::{Frozen, Root};
use crate::clock::{Columns, Graph, Sweep};
use crate::{Cause, EventId, ProcessId, Reason, Stretch, Trace};

/// Answers in constant time, for about 70 bytes a receive with up to 64 processes.
pub struct Order<'a> {
    trace: &'a Trace,
    columns: Columns,
    clocks: Frozen,
    roots: Vec<Root>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Before,
    After,
    /// The same event, or the two halves of a rendezvous.
    Simultaneous,
    Concurrent,
}

/// One event of a chain, and why it follows the one before. None is the order of their process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    pub event: EventId,
    pub reason: Option<Reason>,
}

const UNWANTED: Root = Root::MAX;

impl<'a> Order<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self::among(trace, |_| true)
    }

    /// Keeps the past of the `wanted` events only. To ask for that of another is a panic.
    pub fn among(trace: &'a Trace, wanted: impl Fn(EventId) -> bool) -> Self {
        Self::by_causes(trace, trace.graph(), wanted, |_, _| true)
    }

    /// The order that the causes which `follows` approves would give alone.
    pub(crate) fn by_causes(
        trace: &'a Trace,
        graph: Graph,
        wanted: impl Fn(EventId) -> bool,
        follows: impl Fn(EventId, Cause) -> bool,
    ) -> Self {
        let columns = Columns::new(trace);
        let (mut clocks, mut roots) = (Frozen::new(columns.height), vec![UNWANTED; trace.len()]);
        Sweep::over(trace, graph, &columns).run(
            follows,
            |_, _| {},
            |event, tree| {
                if wanted(event) {
                    roots[event.index()] = clocks.add(tree);
                }
            },
        );
        Self { trace, columns, clocks, roots }
    }

    /// How many events of `process` are at or before `event`.
    #[inline]
    pub fn seen(&self, event: EventId, process: ProcessId) -> u32 {
        let row = self.trace.row(event);
        if row.process == process { row.position + 1 } else { self.seen_of_others(event)(process) }
    }

    /// As [`Self::seen`], for many questions about one event, none of them about its own process.
    #[inline]
    pub fn seen_of_others(&self, event: EventId) -> impl Fn(ProcessId) -> u32 {
        let root = self.roots[event.index()];
        move |process| self.clocks.get(root, self.columns.of(process))
    }

    /// In order, at least the processes of which one of `events` has seen more than both of `known`.
    pub(crate) fn seen_beyond(&self, events: &[EventId], known: [Option<EventId>; 2]) -> Vec<ProcessId> {
        let known = known.map(|event| event.map_or(0, |event| self.roots[event.index()]));
        let mut processes: Vec<ProcessId> =
            events.iter().map(|event| self.trace.row(*event).process).collect();
        for event in events {
            let mut add = |column: usize| processes.push(self.columns.processes[column]);
            self.clocks.visit_beyond(self.roots[event.index()], known, &mut add);
        }
        processes.sort_unstable();
        processes.dedup();
        processes
    }

    /// Whether `earlier` is at or before `later`, which must be wanted.
    #[inline]
    pub fn precedes(&self, earlier: EventId, later: EventId) -> bool {
        let row = self.trace.row(earlier);
        row.position < self.seen(later, row.process)
    }

    #[inline]
    pub fn relation(&self, one: EventId, other: EventId) -> Relation {
        self.relation_of(one.into(), other.into()).expect("two events are ordered wholly or not at all")
    }

    /// None if only parts of the two are ordered, as when one span holds the other.
    #[inline]
    pub fn relation_of(&self, one: Stretch, other: Stretch) -> Option<Relation> {
        let touch = || self.precedes(one.first, other.last) || self.precedes(other.first, one.last);
        match (self.precedes(one.last, other.first), self.precedes(other.last, one.first)) {
            (true, true) => Some(Relation::Simultaneous),
            (true, false) => Some(Relation::Before),
            (false, true) => Some(Relation::After),
            (false, false) => (!touch()).then_some(Relation::Concurrent),
        }
    }
}

impl Relation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
            Self::Simultaneous => "simultaneous",
            Self::Concurrent => "concurrent",
        }
    }
}

/// What enforces that `from` is at or before `to`, if anything does: a chain from one to the other
/// that changes process as seldom as possible. It needs no clocks.
pub fn chain(trace: &Trace, from: EventId, to: EventId) -> Option<Vec<Hop>> {
    /// A way into the past: `event` causes `effect`, which is at or before the visit `onward`.
    struct Visit {
        event: EventId,
        link: Option<(Reason, EventId, usize)>,
    }
    let start = trace.row(from);
    let mut visits = vec![Visit { event: to, link: None }];
    let mut queue = VecDeque::from([0]);
    // Whatever is in the past brings all earlier events of its process, so each is looked at once.
    let mut covered = vec![0; trace.processes().len()];
    let found = loop {
        let visit = queue.pop_front()?;
        let row = trace.row(visits[visit].event);
        if row.process == start.process && row.position >= start.position {
            break visit;
        }
        let (begin, end) = (covered[row.process.index()], row.position as usize + 1);
        covered[row.process.index()] = begin.max(end);
        for &effect in trace.events_of(row.process)[begin.min(end)..end].iter().rev() {
            let other_half =
                trace.simultaneous(effect).map(|event| Cause { event, reason: Reason::Rendezvous });
            for cause in trace.causes(effect).iter().copied().chain(other_half) {
                let source = trace.row(cause.event);
                if source.position as usize >= covered[source.process.index()] {
                    queue.push_back(visits.len());
                    visits.push(Visit { event: cause.event, link: Some((cause.reason, effect, visit)) });
                }
            }
        }
    };
    let (mut hops, mut visit) = (vec![Hop { event: from, reason: None }], &visits[found]);
    loop {
        if hops.last().is_some_and(|hop| hop.event != visit.event) {
            hops.push(Hop { event: visit.event, reason: None });
        }
        let Some((reason, effect, onward)) = visit.link else { return Some(hops) };
        hops.push(Hop { event: effect, reason: Some(reason) });
        visit = &visits[onward];
    }
}
