//! Lists the partners that are neither used up before a wait nor sent after it. Each lane is of one
//! process, so both hold over a stretch of it, which a binary search finds.

use super::orders::{Lane, Orders};
use super::reach::Past;
use super::waits::{Item, Opening, Receivers, Waits, approach, sources};
use crate::index::Lists;
use crate::{Delivery, EventId, Trace};

/// How many of a sender's lanes are tried for a message that was taken out of order.
const TRIED_LANES: usize = 64;

/// By queue, a lane of events for each process.
type Offered<T> = Vec<Vec<Vec<(EventId, T)>>>;

pub struct Lanes {
    /// By class. The messages of a lane were sent in its order, and taken in it too.
    messages: Vec<Vec<Lane>>,
    /// Offers to send, each with its place among its event's offers.
    senders: Offered<Option<usize>>,
    /// Offers to receive in a rendezvous, each with its class.
    receivers: Offered<usize>,
}

impl Lanes {
    pub fn new(trace: &Trace, waits: &Waits, orders: &Orders) -> Self {
        let offered = waits.offered.iter().map(|(queue, event, offer)| (*queue, (*event, *offer)));
        let senders = by_process(trace, Lists::new(waits.queues.len(), offered));
        let is_used =
            |queue: usize| waits.queues[queue].receivers == Receivers::Several || !senders[queue].is_empty();
        let messages = waits.classes.iter().zip(waits.items.iter()).map(|(class, items)| {
            let lanes = Lane::split(trace, if is_used(class.queue as usize) { items } else { &[] });
            lanes.into_iter().flat_map(|lane| in_order_of_taking(orders, lane)).collect()
        });
        let messages = messages.collect();
        let receiving = waits.all.iter().flat_map(|wait| {
            waits.openings(wait).iter().filter_map(|opening| {
                let Opening::Receive { class, .. } = *opening else { return None };
                let queue = waits.classes[class as usize].queue as usize;
                (waits.queues[queue].capacity == Some(0)).then_some((queue, (wait.event, class as usize)))
            })
        });
        Self { messages, senders, receivers: by_process(trace, Lists::new(waits.queues.len(), receiving)) }
    }

    pub fn messages<'a>(
        &'a self,
        past: &'a Past,
        class: usize,
        delivery: Delivery,
    ) -> impl Iterator<Item = &'a Item> {
        // Of many senders, those that started next to the wait's own are the likeliest to compete with it.
        let (trace, lanes) = (past.orders.trace, &self.messages[class]);
        let own = sources(trace, past.wait).next().map(|send| trace.row(send).process);
        let (earlier, later) = lanes.split_at(lanes.partition_point(|lane| Some(lane.sender) < own));
        let outward = (0..earlier.len().max(later.len()))
            .flat_map(move |step| later.get(step).into_iter().chain(earlier.iter().nth_back(step)));
        outward.flat_map(move |Lane { items: lane, .. }| {
            let start = lane.partition_point(|item| item.receive.is_some_and(|receive| past.holds(receive)));
            // In a queue, nothing gets past a message that only the wait or its future takes.
            let mut is_open = true;
            lane[start..].iter().take_while(move |item| {
                let is_stuck =
                    delivery != Delivery::Any && item.receive.is_none_or(|receive| past.is_undone(receive));
                std::mem::replace(&mut is_open, !is_stuck) && !past.is_undone(item.send)
            })
        })
    }

    pub fn senders<'a>(
        &'a self,
        past: &'a Past,
        queue: usize,
    ) -> impl Iterator<Item = (EventId, Option<usize>)> {
        concurrent(&self.senders[queue], past)
    }

    pub fn receivers<'a>(&'a self, past: &'a Past, queue: usize) -> impl Iterator<Item = (EventId, usize)> {
        concurrent(&self.receivers[queue], past)
    }

    /// The receives that must have happened for nothing to be ahead of `send`. None if one never did.
    /// Those of the messages ahead of `taken_before` may be left out.
    pub fn blockers(
        &self,
        orders: &Orders,
        class: usize,
        send: EventId,
        taken_before: Option<EventId>,
        delivery: Delivery,
    ) -> Option<Vec<EventId>> {
        let trace = orders.trace;
        let (sender, approach) = (trace.row(send).process, approach(trace, send).collect::<Vec<_>>());
        let senders = match delivery {
            Delivery::Causal => orders.sends.seen_beyond(&approach, [taken_before, None]),
            Delivery::Sender => vec![sender],
            Delivery::Any => Vec::new(),
        };
        let last_ahead =
            |lane: &Lane| lane.sent_before(trace, &orders.sends, &approach).last().map(|item| item.receive);
        senders
            .into_iter()
            .flat_map(|sender| Lane::of(&self.messages[class], sender))
            .filter_map(last_ahead)
            .collect()
    }
}

fn by_process<T: Copy>(trace: &Trace, lists: Lists<(EventId, T)>) -> Offered<T> {
    let process = |(event, _): &(EventId, T)| trace.row(*event).process;
    let split = |list: &[(EventId, T)]| {
        let mut list = list.to_vec();
        list.sort_by_cached_key(|entry| (process(entry), entry.0));
        list.chunk_by(|one, other| process(one) == process(other)).map(Vec::from).collect()
    };
    lists.iter().map(split).collect()
}

fn concurrent<'a, T: Copy>(
    lanes: &'a [Vec<(EventId, T)>],
    past: &'a Past,
) -> impl Iterator<Item = (EventId, T)> {
    lanes.iter().flat_map(move |lane| {
        let start = lane.partition_point(|(event, _)| past.holds(*event));
        lane[start..].iter().copied().take_while(move |(event, _)| !past.is_out_of_reach(*event))
    })
}

/// Splits one sender's messages so that in each lane every receive needs the one before it.
fn in_order_of_taking(orders: &Orders, Lane { sender, items }: Lane) -> impl Iterator<Item = Lane> {
    let mut lanes: Vec<Vec<Item>> = Vec::new();
    for item in items {
        let can_follow = |lane: &&mut Vec<Item>| match (lane[lane.len() - 1].receive, item.receive) {
            (Some(earlier), Some(later)) => orders.needed().precedes(earlier, later),
            (earlier, later) => earlier.is_none() && later.is_none(),
        };
        match lanes.iter_mut().rev().take(TRIED_LANES).find(can_follow) {
            Some(lane) => lane.push(item),
            None => lanes.push(vec![item]),
        }
    }
    lanes.into_iter().map(move |items| Lane { sender, items })
}
