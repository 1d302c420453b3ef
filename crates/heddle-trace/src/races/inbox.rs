//! Queues with one receiver. A message there is a candidate from the first wait that it does not
//! follow, and by which every message ahead of it is taken, up to the wait that takes it. Two passes
//! over the trace give those stretches, and keep no clock.

use rustc_hash::FxHashMap;

use super::minima::Minima;
use super::orders::Contested;
use super::waits::{Class, Item, Receivers, Wait, Waits};
use crate::clock::{Columns, Sweep, tree};
use crate::index::Lists;
use crate::{Delivery, EventId, ProcessId, Trace};

pub struct Inboxes {
    /// For each of the waits' items, the position of the first wait that could take it.
    earliest: Minima,
}

/// The items of each send, in the classes that have one receiver.
struct BySend {
    /// By event, its first item plus one, or 0.
    first: Vec<u32>,
    /// By item, its class and its send's next item, likewise.
    links: Vec<(u32, u32)>,
}

impl BySend {
    fn new(trace: &Trace, items: &Lists<Item>, classes: &[usize]) -> Self {
        let (mut first, mut links) = (vec![0; trace.len()], vec![(0, 0); items.items().len()]);
        for &class in classes {
            for item in items.range(class).rev() {
                let next = std::mem::replace(&mut first[items.items()[item].send.index()], item as u32 + 1);
                links[item] = (class as u32, next);
            }
        }
        Self { first, links }
    }

    /// Each item with its class.
    #[inline]
    fn get(&self, send: EventId) -> impl Iterator<Item = (usize, usize)> {
        let item = |link: u32| (link as usize).checked_sub(1);
        let items =
            std::iter::successors(item(self.first[send.index()]), move |last| item(self.links[*last].1));
        items.map(|item| (item, self.links[item].0 as usize))
    }
}

impl Inboxes {
    /// Weakens the delivery of each queue on which the run breaks it.
    pub fn new(trace: &Trace, waits: &mut Waits, contested: &Contested) -> Self {
        let owner = |class: &Class| match waits.queues[class.queue as usize].receivers {
            Receivers::One(owner) => Some(owner),
            _ => None,
        };
        let owners: Vec<Option<ProcessId>> = waits.classes.iter().map(owner).collect();
        let mut by_queue: Vec<usize> = (0..owners.len()).filter(|class| owners[*class].is_some()).collect();
        if by_queue.is_empty() {
            return Self { earliest: Minima::new(Vec::new()) };
        }
        let items = &waits.items;
        let by_send = BySend::new(trace, items, &by_queue);
        let (mut earliest, mut ahead) = rayon::join(
            || first_unrelated_waits(trace, &by_send, &owners, items.items().len(), contested),
            || causally_ahead(trace, &by_send, waits, contested),
        );
        by_queue.sort_by_key(|class| waits.classes[*class].queue);
        for classes in
            by_queue.chunk_by(|one, other| waits.classes[*one].queue == waits.classes[*other].queue)
        {
            let queue = &mut waits.queues[waits.classes[classes[0]].queue as usize];
            // The senders of a rendezvous wait side by side, in no order.
            if queue.capacity == Some(0) {
                continue;
            }
            let is_kept = |ahead: &[u32]| {
                classes.iter().all(|class| is_in_order(items.get(*class), &ahead[items.range(*class)]))
            };
            if queue.delivery == Delivery::Causal && !is_kept(&ahead) {
                queue.delivery = Delivery::Sender;
            }
            if queue.delivery == Delivery::Sender {
                classes.iter().for_each(|class| {
                    ahead_by_sender(trace, items.get(*class), &mut ahead[items.range(*class)])
                });
                queue.delivery = if is_kept(&ahead) { Delivery::Sender } else { Delivery::Any };
            }
            for &class in classes.iter().filter(|_| queue.delivery != Delivery::Any) {
                for item in items.range(class).filter(|item| ahead[*item] > 0) {
                    let last_ahead = &items.get(class)[ahead[item] as usize - 1];
                    earliest[item] = earliest[item].max(last_ahead.taken_at.saturating_add(1));
                }
            }
        }
        Self { earliest: Minima::new(earliest) }
    }

    /// The messages of a class that its receiver could take at this wait, other than those it did.
    #[inline]
    pub fn candidates<'a>(
        &'a self,
        waits: &'a Waits,
        class: usize,
        wait: &Wait,
    ) -> impl Iterator<Item = &'a Item> {
        let (range, items, position) = (waits.items.range(class), waits.items.get(class), wait.position);
        let taken_at = |rank: u32| items.get(rank as usize).map_or(u32::MAX, |item| item.taken_at);
        let is_ranked = taken_at(wait.rank) <= position && position < taken_at(wait.rank + 1);
        let taken = if is_ranked {
            wait.rank as usize + 1
        } else {
            items.partition_point(|item| item.taken_at <= position)
        };
        let mut next = range.start + taken;
        std::iter::from_fn(move || {
            next = self.earliest.next(next, range.end, position)? + 1;
            Some(&waits.items.items()[next - 1])
        })
    }
}

/// For each item, how many of its receiver's events the sender needed to get to it.
fn first_unrelated_waits(
    trace: &Trace,
    by_send: &BySend,
    owners: &[Option<ProcessId>],
    items: usize,
    contested: &Contested,
) -> Vec<u32> {
    let (mut earliest, columns) = (vec![0; items], Columns::new(trace));
    Sweep::new(trace, &columns).run(
        |event, cause| contested.is_needed(event, cause),
        |event, clock| {
            for (item, class) in by_send.get(event) {
                let owner = owners[class].expect("only such classes have items here");
                earliest[item] = columns.clock(clock, trace.row(event)).get(owner);
            }
        },
        |_, _| {},
    );
    earliest
}

/// For each item, the number from 1 in its class of the last one to be taken among those whose
/// sends are in its past, or 0. Those numbers travel along the run as a vector clock's counts do.
fn causally_ahead(trace: &Trace, by_send: &BySend, waits: &Waits, contested: &Contested) -> Vec<u32> {
    let mut ahead = vec![0; waits.items.items().len()];
    let sender = |item: &Item| trace.row(item.send).process;
    let (mut columns, mut count) = (vec![None; waits.classes.len()], 0);
    for (class, items) in waits.items.iter().enumerate() {
        let queue = &waits.queues[waits.classes[class].queue as usize];
        if queue.delivery != Delivery::Causal
            || queue.capacity == Some(0)
            || queue.receivers == Receivers::Several
        {
            continue;
        }
        if items.iter().all(|item| sender(item) == sender(&items[0])) {
            ahead_by_sender(trace, items, &mut ahead[waits.items.range(class)]);
        } else {
            (columns[class], count) = (Some(count), count + 1);
        }
    }
    if count > 0 {
        let marks = Columns::marks(count);
        Sweep::new(trace, &marks).run(
            |event, cause| contested.is_needed(event, cause),
            |event, clock| {
                for (item, class) in by_send.get(event) {
                    let Some(column) = columns[class] else { continue };
                    ahead[item] = tree::get(clock, marks.height, column);
                    let number = item - waits.items.range(class).start + 1;
                    tree::raise(clock, marks.height, column, number as u32);
                }
            },
            |_, _| {},
        );
    }
    ahead
}

/// The same, among the items of one sender.
fn ahead_by_sender(trace: &Trace, items: &[Item], ahead: &mut [u32]) {
    let mut as_sent: Vec<usize> = (0..items.len()).collect();
    as_sent.sort_by_key(|item| items[*item].send);
    let mut latest: FxHashMap<ProcessId, u32> = FxHashMap::default();
    for item in as_sent {
        let latest = latest.entry(trace.row(items[item].send).process).or_default();
        ahead[item] = *latest;
        *latest = (*latest).max(item as u32 + 1);
    }
}

fn is_in_order(items: &[Item], ahead: &[u32]) -> bool {
    let overtakes = |item: &Item, ahead: u32| ahead > 0 && items[ahead as usize - 1].taken_at > item.taken_at;
    !items.iter().zip(ahead).any(|(item, ahead)| item.shows_order && overtakes(item, *ahead))
}
