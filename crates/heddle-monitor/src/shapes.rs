//! Most keys of a long run repeat a few shapes: the same classes of events in the same partial order.
//! Each shape is judged once.

use heddle_trace::EventId;
use rustc_hash::FxHashMap;

use crate::check::Run;
use crate::judge::Outcome;
use crate::report::Finding;
use crate::slice::Precedes;

/// An event's past is a set of this many bits.
const MOST_EVENTS: usize = 32;
/// Bounds the memory where shapes do not repeat.
const MOST_SHAPES: usize = 1 << 14;

/// The outcomes for the first key of a shape, and that key's events.
pub struct Shape<'a> {
    pub outcomes: Vec<Outcome>,
    members: &'a [EventId],
}

#[derive(Default)]
pub struct Shapes<'a> {
    known: FxHashMap<Box<[u64]>, usize>,
    shapes: Vec<Shape<'a>>,
    /// For each event: its class, above its past. Its own bit says that it ends a rendezvous.
    signature: Vec<u64>,
}

impl<'a> Shapes<'a> {
    /// The shape of `members`, which `judge` is asked about if it is new. `None` if it is not worth keeping.
    #[inline]
    pub fn find(
        &mut self,
        run: &Run,
        precedes: Precedes,
        members: &'a [EventId],
        judge: impl FnOnce() -> Vec<Outcome>,
    ) -> Option<&Shape<'a>> {
        if members.len() > MOST_EVENTS {
            return None;
        }
        self.signature.clear();
        for (index, &event) in members.iter().enumerate() {
            let (mut past, mut unknown) = (0, (1u32 << index) - 1);
            while unknown != 0 {
                let earlier = unknown.ilog2();
                if precedes(members[earlier as usize], event) {
                    past |= self.signature[earlier as usize] as u32 | 1 << earlier;
                }
                unknown &= !(past | 1 << earlier);
            }
            let is_joined = index > 0 && run.view.trace.simultaneous(event) == Some(members[index - 1]);
            self.signature
                .push((run.classes.of(event) as u64) << 32 | u64::from(past) | u64::from(is_joined) << index);
        }
        if let Some(&number) = self.known.get(&self.signature[..]) {
            return Some(&self.shapes[number]);
        }
        if self.shapes.len() == MOST_SHAPES {
            self.known.clear();
            self.shapes.clear();
        }
        self.known.insert(self.signature[..].into(), self.shapes.len());
        Some(self.shapes.push_mut(Shape { outcomes: judge(), members }))
    }
}

impl Shape<'_> {
    /// One of this shape's findings, for another key of it.
    pub fn transfer(&self, finding: &Finding, members: &[EventId]) -> Finding {
        let counterparts = |events: &[EventId]| {
            let places = events.iter().filter_map(|event| self.members.iter().position(|own| own == event));
            places.map(|place| members[place]).collect()
        };
        Finding {
            events: counterparts(&finding.events),
            order: counterparts(&finding.order),
            ..finding.clone()
        }
    }
}
