//! The orders that races are judged by. Happened-before is both too strong and too weak: room in a
//! channel may go to another sender in another schedule, and a queue with several receivers gives
//! out its messages in order.

use fixedbitset::FixedBitSet;

use super::waits::{Item, Receivers, Waits, approach};
use crate::index::Lists;
use crate::link::sort;
use crate::{Cause, Delivery, EventId, Order, Reason, Trace};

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

/// A class's items, split by sender, each in the order of its sends.
pub fn by_sender(trace: &Trace, items: &[Item]) -> Vec<Vec<Item>> {
    let mut items = items.to_vec();
    items.sort_by_cached_key(|item| (trace.row(item.send).process, item.send));
    items
        .chunk_by(|one, other| trace.row(one.send).process == trace.row(other.send).process)
        .map(Vec::from)
        .collect()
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
            let mut lanes = classes.iter().map(|class| by_sender(trace, waits.items.get(*class)));
            if lanes.all(|lanes| class_edges(trace, order, &lanes, queue.delivery, &mut edges).is_some()) {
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
    lanes: &[Vec<Item>],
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
    for (own, lane) in lanes.iter().enumerate() {
        let mut previous = None;
        for (index, item) in lane.iter().enumerate() {
            let Some(receive) = item.receive.filter(|_| item.shows_order) else { continue };
            wait_for(receive, &lane[..index])?;
            let has_learned =
                previous.replace(item.send).is_none_or(|previous| !order.knows_the_same(previous, item.send));
            if delivery == Delivery::Causal && has_learned {
                for (_, other) in lanes.iter().enumerate().filter(|(other, _)| *other != own) {
                    wait_for(receive, &other[..sent_before(trace, order, other, item.send)])?;
                }
            }
        }
    }
    Some(())
}

/// How many of one sender's items were sent causally before its process came to `event`.
pub fn sent_before(trace: &Trace, order: &Order, lane: &[Item], event: EventId) -> usize {
    let sender = trace.row(lane[0].send).process;
    let seen = approach(trace, event).map(|need| order.seen(need, sender)).max().unwrap_or(0);
    // Events of one process are numbered in its order, so this reads no rows.
    let unseen = trace.events_of(sender).get(seen as usize);
    unseen.map_or(lane.len(), |unseen| lane.partition_point(|item| item.send < *unseen))
}
