//! The orders that races are judged by. Happened-before is both too strong and too weak: room in a
//! channel may go to another sender in another schedule, and a queue with several receivers gives
//! out its messages in order.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::waits::{Item, Receivers, Waits, approach};
use crate::index::Lists;
use crate::link::sort;
use crate::{Cause, Delivery, EventId, Order, ProcessId, Reason, Trace};

/// The sends on bounded channels that have several senders or several receivers. Which receive made
/// room for one of them depends on who went first.
pub struct Contested(FixedBitSet);

pub struct Orders<'a> {
    pub trace: &'a Trace,
    /// What every schedule with these pairings has. It says which sends are causally ordered.
    pub sends: Order<'a>,
    /// With the order of each queue's receives.
    needed: Option<Order<'a>>,
    /// With the room in contested channels too.
    recorded: Option<Order<'a>>,
    /// The trace's causes, and the order of each queue's receives.
    causes: Option<Lists<Cause>>,
}

impl Contested {
    pub fn new(trace: &Trace) -> Self {
        let is_bounded: Vec<bool> =
            trace.channels().iter().map(|channel| channel.capacity > Some(0)).collect();
        let messages = || {
            let all = if is_bounded.contains(&true) { trace.messages() } else { &[] };
            all.iter().filter(|message| is_bounded[message.channel.index()])
        };
        let (mut first, mut is_contested) =
            (vec![[None; 2]; is_bounded.len()], vec![false; is_bounded.len()]);
        for message in messages() {
            for (first, event) in
                first[message.channel.index()].iter_mut().zip([message.send, message.receive])
            {
                let process = event.map(|event| trace.row(event).process);
                is_contested[message.channel.index()] |=
                    process.is_some_and(|process| *first.get_or_insert(process) != process);
            }
        }
        let contested = messages().filter(|message| is_contested[message.channel.index()]);
        Self(contested.filter_map(|message| message.send).map(EventId::index).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the cause holds in every schedule with the same pairings.
    #[inline]
    pub fn is_needed(&self, event: EventId, cause: Cause) -> bool {
        cause.reason != Reason::Capacity || !self.0.contains(event.index())
    }
}

impl<'a> Orders<'a> {
    /// Weakens the delivery of each queue with several receivers on which the run breaks it.
    pub fn new(trace: &'a Trace, waits: &mut Waits, contested: &Contested) -> Self {
        let is_needed = |event, cause| contested.is_needed(event, cause);
        let sends = Order::by_causes(trace, trace.graph(), |_| true, is_needed);
        let extended = loop {
            let edges = queue_edges(trace, waits, &sends);
            if edges.is_empty() {
                break None;
            }
            let old = trace
                .order()
                .iter()
                .flat_map(|event| trace.causes(*event).iter().map(|cause| (event.index(), *cause)));
            let causes = Lists::new(
                trace.len(),
                old.chain(edges.iter().map(|(event, cause)| (event.index(), *cause))),
            );
            match sort::resort(trace, &causes) {
                Some(order) => break Some((causes, order)),
                // No one edge is against the run, but together they are.
                None => waits
                    .queues
                    .iter_mut()
                    .filter(|queue| queue.receivers == Receivers::Several)
                    .for_each(|queue| queue.delivery = weaker(queue.delivery)),
            }
        };
        let graph = extended.as_ref().map(|(causes, order)| (causes, &order[..]));
        let (needed, recorded) = rayon::join(
            || graph.map(|graph| Order::by_causes(trace, graph, |_| true, is_needed)),
            || {
                (!contested.is_empty())
                    .then(|| Order::by_causes(trace, graph.unwrap_or(trace.graph()), |_| true, |_, _| true))
            },
        );
        Self { trace, sends, needed, recorded, causes: extended.map(|(causes, _)| causes) }
    }

    /// What no schedule with these pairings can change.
    pub fn needed(&self) -> &Order<'a> {
        self.needed.as_ref().unwrap_or(&self.sends)
    }

    /// Any sequence in this order is a schedule.
    pub fn recorded(&self) -> &Order<'a> {
        self.recorded.as_ref().unwrap_or(self.needed())
    }

    pub fn causes(&self, event: EventId) -> &[Cause] {
        self.causes.as_ref().map_or(self.trace.causes(event), |causes| causes.get(event.index()))
    }
}

fn weaker(delivery: Delivery) -> Delivery {
    if delivery == Delivery::Causal { Delivery::Sender } else { Delivery::Any }
}

/// Messages of one sender, in the order of their sends.
pub struct Lane {
    pub sender: ProcessId,
    pub items: Vec<Item>,
}

impl Lane {
    pub fn split(trace: &Trace, items: &[Item]) -> Vec<Self> {
        let mut lanes: BTreeMap<ProcessId, Vec<Item>> = BTreeMap::new();
        items.iter().for_each(|item| lanes.entry(trace.row(item.send).process).or_default().push(*item));
        lanes.values_mut().for_each(|items| items.sort_by_key(|item| item.send));
        lanes.into_iter().map(|(sender, items)| Self { sender, items }).collect()
    }

    /// Those of one sender, among lanes in the order of their senders.
    pub fn of(lanes: &[Self], sender: ProcessId) -> impl Iterator<Item = &Self> {
        lanes[lanes.partition_point(|lane| lane.sender < sender)..]
            .iter()
            .take_while(move |lane| lane.sender == sender)
    }

    /// Those whose sends are at or before one of `events`.
    #[inline]
    pub fn sent_before(&self, trace: &Trace, order: &Order, events: &[EventId]) -> &[Item] {
        let seen = events.iter().map(|event| order.seen(*event, self.sender)).max().unwrap_or(0);
        // Events of one process are numbered in its order, so this reads no rows.
        match trace.events_of(self.sender).get(seen as usize) {
            Some(unseen) if *unseen <= self.items[0].send => &[],
            Some(unseen) => &self.items[..self.items.partition_point(|item| item.send < *unseen)],
            None => &self.items,
        }
    }
}

/// From each receive to those that could only take their message once it had taken its own.
fn queue_edges(trace: &Trace, waits: &mut Waits, order: &Order) -> Vec<(EventId, Cause)> {
    let classes = Lists::new(
        waits.queues.len(),
        waits.classes.iter().enumerate().map(|(number, class)| (class.queue as usize, number)),
    );
    let mut edges = Vec::new();
    for (queue, classes) in waits.queues.iter_mut().zip(classes.iter()) {
        let start = edges.len();
        while queue.receivers == Receivers::Several && queue.delivery != Delivery::Any {
            let is_kept = |class: &usize| {
                let lanes = Lane::split(trace, waits.items.get(*class));
                let taken_before = |receive| waits.predecessors.of(receive, *class);
                class_edges(trace, order, &lanes, taken_before, queue.delivery, &mut edges).is_some()
            };
            if classes.iter().all(is_kept) {
                break;
            }
            edges.truncate(start);
            queue.delivery = weaker(queue.delivery);
        }
    }
    edges
}

/// None if a message overtook another.
fn class_edges(
    trace: &Trace,
    order: &Order,
    lanes: &[Lane],
    taken_before: impl Fn(EventId) -> Option<EventId>,
    delivery: Delivery,
    edges: &mut Vec<(EventId, Cause)>,
) -> Option<()> {
    let mut wait_for = |receive: EventId, ahead: &[Item]| {
        for item in ahead.iter().rev() {
            let earlier =
                item.receive.filter(|earlier| *earlier == receive || !order.precedes(receive, *earlier))?;
            if !order.precedes(earlier, receive) {
                edges.push((receive, Cause { event: earlier, reason: Reason::Message }));
            }
            // That receive has waited for the rest.
            if item.shows_order {
                break;
            }
        }
        Some(())
    };
    for lane in lanes {
        let mut previous = None;
        for (index, item) in lane.items.iter().enumerate() {
            let Some(receive) = item.receive.filter(|_| item.shows_order) else { continue };
            wait_for(receive, &lane.items[..index])?;
            // Whatever was ahead of those two messages is taken by the time that they are.
            let known = [previous.replace(item.send), taken_before(receive)];
            if delivery == Delivery::Causal {
                let approach: Vec<EventId> = approach(trace, item.send).collect();
                let senders =
                    order.seen_beyond(&approach, known).into_iter().filter(|sender| *sender != lane.sender);
                for other in senders.flat_map(|sender| Lane::of(lanes, sender)) {
                    wait_for(receive, other.sent_before(trace, order, &approach))?;
                }
            }
        }
    }
    Some(())
}
