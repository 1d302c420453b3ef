//! The critical path of a run of processes: the chain of events that decided when it ended.

use rustc_hash::FxHashMap;

use super::clocks::nodes;
use super::delays::Delays;
use super::{Label, Share};
use crate::{Cause, EventId, Reason, Trace};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CriticalPath {
    /// In nanoseconds; or if the trace has no times, in a model's steps or else in events.
    pub length: u64,
    /// From first to last.
    pub legs: Vec<Leg>,
    /// The length by process, and by the kind and type of what passed between processes.
    pub shares: Vec<Share>,
}

/// A part of the path that stays in one process, or else one edge between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leg {
    pub from: EventId,
    pub to: EventId,
    /// None within a process.
    pub reason: Option<Reason>,
    pub length: u64,
}

impl CriticalPath {
    /// Walks back from `end`, or from the latest event, through what held each event up. It stops at
    /// the time of `start`.
    pub(super) fn by_time(delays: &Delays, start: Option<EventId>, end: Option<EventId>) -> Self {
        let Delays { trace, clocks, .. } = delays;
        let end = end.or_else(|| trace.order().iter().copied().max_by_key(|event| clocks.earliest(*event)));
        let floor = start.map(|start| clocks.earliest(start));
        let back = |event| match delays.held_up_by(event) {
            _ if floor.is_some_and(|floor| clocks.earliest(event) <= floor) => None,
            Some(cause) => Some((cause.event, Some(cause.reason))),
            None => Some((trace.previous(event)?, None)),
        };
        Self::of_legs(trace, Self::walk(end, back, |event| clocks.earliest(event).max(floor.unwrap_or(0))))
    }

    /// The longest chain. A rendezvous counts once, as do the events of one step of a model.
    pub(super) fn by_steps(trace: &Trace, end: Option<EventId>) -> Self {
        let is_model = trace.origin.contains_key("model");
        let step = |event| trace.field::<u64>(event, "step");
        let mut depths = vec![0u32; trace.len()];
        let mut before: Vec<Option<(EventId, Option<Reason>)>> = vec![None; trace.len()];
        for node in nodes(trace) {
            let own_step = is_model.then(|| step(node[0])).flatten();
            let edges = node.iter().flat_map(|&event| {
                let causes = trace.causes(event).iter().filter(|cause| cause.reason != Reason::Rendezvous);
                let causes = causes.map(|&Cause { event, reason }| (event, Some(reason)));
                causes
                    .chain(trace.previous(event).map(|previous| (previous, None)))
                    .map(move |edge| (event, edge))
            });
            let depth = |earlier: EventId| {
                depths[earlier.index()] + u32::from(own_step.is_none() || own_step != step(earlier))
            };
            let longest =
                edges.map(|(event, edge)| (depth(edge.0), event, edge)).max_by_key(|(depth, ..)| *depth);
            for &event in node {
                depths[event.index()] = longest.map_or(1, |(depth, ..)| depth);
                before[event.index()] =
                    longest.map(
                        |(_, half, edge)| if half == event { edge } else { (half, Some(Reason::Rendezvous)) },
                    );
            }
        }
        let end = end.or_else(|| trace.order().iter().copied().max_by_key(|event| depths[event.index()]));
        let mut legs = Self::walk(end, |event| before[event.index()], |event| depths[event.index()].into());
        // The first event is a step too.
        if let Some(first) = legs.first().map(|leg| leg.from).or(end) {
            match legs.first_mut() {
                Some(leg) if leg.reason.is_none() => leg.length += 1,
                _ => legs.insert(0, Leg { from: first, to: first, reason: None, length: 1 }),
            }
        }
        Self::of_legs(trace, legs)
    }

    fn walk(
        end: Option<EventId>,
        back: impl Fn(EventId) -> Option<(EventId, Option<Reason>)>,
        position: impl Fn(EventId) -> u64,
    ) -> Vec<Leg> {
        let (mut legs, mut at): (Vec<Leg>, _) = (Vec::new(), end);
        while let Some((to, (from, reason))) = at.and_then(|event| Some((event, back(event)?))) {
            let length = position(to) - position(from);
            match legs.last_mut() {
                Some(leg) if leg.reason.is_none() && reason.is_none() => {
                    (leg.from, leg.length) = (from, leg.length + length)
                }
                _ => legs.push(Leg { from, to, reason, length }),
            }
            at = Some(from);
        }
        legs.reverse();
        legs
    }

    fn of_legs(trace: &Trace, legs: Vec<Leg>) -> Self {
        let mut shares: FxHashMap<_, (u64, u64)> = FxHashMap::default();
        for leg in &legs {
            let row = trace.row(leg.from);
            let key = match leg.reason {
                None => (Some(trace.process_symbol(row.process)), None, None),
                Some(_) => (None, Some(row.kind_name), row.message_type),
            };
            let (length, count) = shares.entry(key).or_default();
            (*length, *count) = (*length + leg.length, *count + 1);
        }
        let shares = shares.into_iter().map(|((process, kind, message_type), (length, count))| {
            let mut label = Label::new(trace, (process, kind));
            if let (Some(name), Some(message_type)) = (&mut label.name, message_type) {
                name.extend([" ", trace.name(message_type)]);
            }
            Share { label, length, count: count as f64 }
        });
        Self { length: legs.iter().map(|leg| leg.length).sum(), shares: Share::ranked(shares), legs }
    }
}
