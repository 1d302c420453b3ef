//! Most keys of a long run repeat a few shapes: the same classes of events in the same partial order.
//! A rule judges each shape once.

use heddle_trace::{EventId, Order, ProcessId};
use rustc_hash::FxHashMap;

use crate::check::Run;
use crate::judge::{Judge, Outcome};
use crate::report::Finding;

/// The most events of a key, and the most of them that one rule sees. Each is a bit of a word.
const MOST_EVENTS: usize = 64;
const MOST_SEEN: u32 = 32;
/// Bounds the memory where shapes do not repeat.
const MOST_SHAPES: usize = 1 << 14;

/// The order among the events of one key, worked out once for all the rules. Each word is a set of them.
#[derive(Default)]
pub struct Small<'a> {
    members: &'a [EventId],
    classes: Vec<u32>,
    positions: Vec<u32>,
    /// For each event, those before it.
    pasts: Vec<u64>,
    /// The second halves of rendezvous whose first half is here too.
    joined: u64,
    by_process: Vec<(ProcessId, u64)>,
    by_class: Vec<(u32, u64)>,
}

impl<'a> Small<'a> {
    /// `None` if there are too many. `order` is needed only if they are of several processes.
    #[inline]
    pub fn fill(&mut self, run: &Run, order: Option<&Order>, members: &'a [EventId]) -> Option<&Self> {
        if members.len() > MOST_EVENTS {
            return None;
        }
        (self.members, self.joined) = (members, 0);
        self.classes.clear();
        self.positions.clear();
        self.pasts.clear();
        self.by_process.clear();
        self.by_class.clear();
        let trace = run.view.trace;
        if let (Some(order), Some(&first)) = (order, members.first()) {
            // These loads do not depend on each other, so their cache misses overlap.
            let process = trace.row(first).process;
            std::hint::black_box(
                members.iter().fold(0, |all, &event| all ^ order.seen_of_others(event)(process)),
            );
        }
        for (index, &event) in members.iter().enumerate() {
            let (row, class, bit) = (trace.row(event), run.classes.of(event) as u32, 1 << index);
            let mut past = 0;
            if let Some(previous) = add(&mut self.by_process, row.process, bit).checked_ilog2() {
                past = self.pasts[previous as usize] | 1 << previous;
            }
            // The events of its own process are in `past` already.
            let seen_of_others = order.map(|order| order.seen_of_others(event));
            for &(process, events) in &self.by_process {
                let unknown = events & !(past | bit);
                if let Some(seen_of_others) = seen_of_others.as_ref().filter(|_| unknown != 0) {
                    let seen = seen_of_others(process);
                    past |= ones(unknown)
                        .fold(0, |known, each| known | u64::from(self.positions[each] < seen) << each);
                }
            }
            if index > 0 && trace.simultaneous(event) == Some(members[index - 1]) {
                self.joined |= bit;
            }
            add(&mut self.by_class, class, bit);
            self.classes.push(class);
            self.positions.push(row.position);
            self.pasts.push(past);
        }
        Some(self)
    }
}

/// Adds `bit` to the set of `label`, and gives what that was before.
#[inline]
fn add<Label: PartialEq>(sets: &mut Vec<(Label, u64)>, label: Label, bit: u64) -> u64 {
    let Some((_, set)) = sets.iter_mut().find(|(each, _)| *each == label) else {
        sets.push((label, bit));
        return 0;
    };
    std::mem::replace(set, *set | bit)
}

#[inline]
fn ones(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// What one rule has said of each shape.
#[derive(Default)]
pub struct Shapes {
    known: FxHashMap<Box<[u64]>, usize>,
    shapes: Vec<Shape>,
    /// For each event that the rule sees: its class, above its past. Its own bit says that it is joined.
    signature: Vec<u64>,
}

pub struct Shape {
    pub outcome: Outcome,
    /// The events that the rule saw of the first key with this shape, if it found something.
    events: Box<[EventId]>,
}

impl Shapes {
    /// `None` if the rule sees too many of the events.
    #[inline]
    pub fn find(&mut self, judge: &mut Judge, key: &Small) -> Option<&Shape> {
        let seen = seen_by(judge, key);
        if seen.count_ones() > MOST_SEEN {
            return None;
        }
        let mut places = [0; MOST_SEEN as usize];
        self.signature.clear();
        for (rank, index) in ones(seen).enumerate() {
            let past = key.pasts[index];
            let ranks = places[..rank].iter().rev().fold(0, |ranks, place| ranks << 1 | past >> place & 1);
            let is_joined = (key.joined & seen << 1) >> index & 1;
            self.signature.push(u64::from(key.classes[index]) << MOST_SEEN | is_joined << rank | ranks);
            places[rank] = index as u8;
        }
        if let Some(&number) = self.known.get(&self.signature[..]) {
            return Some(&self.shapes[number]);
        }
        if self.shapes.len() == MOST_SHAPES {
            self.known.clear();
            self.shapes.clear();
        }
        self.known.insert(self.signature[..].into(), self.shapes.len());
        let outcome = judge.judge(key.members);
        let kept = if matches!(outcome, Outcome::Found(_)) { seen } else { 0 };
        Some(
            self.shapes
                .push_mut(Shape { outcome, events: ones(kept).map(|index| key.members[index]).collect() }),
        )
    }
}

#[inline]
fn seen_by(judge: &Judge, key: &Small) -> u64 {
    let is_seen = |class: u32| u64::from(judge.plan.roles[class as usize].is_seen);
    key.by_class.iter().fold(0, |seen, &(class, events)| seen | (events * is_seen(class)))
}

impl Shape {
    /// This shape's finding, for another key of it.
    pub fn transfer(&self, finding: &Finding, judge: &Judge, key: &Small) -> Finding {
        let seen: Vec<usize> = ones(seen_by(judge, key)).collect();
        let counterparts = |events: &[EventId]| {
            let ranks = events.iter().filter_map(|event| self.events.iter().position(|own| own == event));
            ranks.map(|rank| key.members[seen[rank]]).collect()
        };
        Finding {
            events: counterparts(&finding.events),
            order: counterparts(&finding.order),
            ..finding.clone()
        }
    }
}
