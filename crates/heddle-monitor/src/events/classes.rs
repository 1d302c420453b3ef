//! Sorts events into classes, by the patterns that they match. Most patterns test only names, and are
//! decided once for each combination of names.

use std::sync::Mutex;

use fixedbitset::FixedBitSet;
use heddle_trace::EventId;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{View, gaps, refusals};
use crate::rules::{Field, Pattern, Rules};

/// Enough for a task to be worth handing to another thread.
pub const EVENTS_IN_A_TASK: usize = 1 << 16;
const NAMES: [Field; 7] =
    [Field::Kind, Field::Type, Field::Process, Field::Peer, Field::Channel, Field::Site, Field::At];

pub struct Classes {
    /// By event.
    numbers: Vec<u32>,
    /// By class: a bit for each pattern, and then the further bits.
    pub bits: Vec<FixedBitSet>,
}

/// The bit of an event that refuses the second event of the rule with this number.
pub fn refusal_bit(rules: &Rules, rule: usize) -> usize {
    gap_bit(rules) + 1 + rule
}

/// The bit of an event whose past is partly missing from the trace.
pub fn gap_bit(rules: &Rules) -> usize {
    rules.patterns.len()
}

impl Classes {
    pub fn of_rules(view: &View, rules: &Rules, is_complete: bool) -> Self {
        let after_gaps = if is_complete { FixedBitSet::new() } else { gaps::events_after_gaps(view, rules) };
        let refusals = refusals::Refusals::new(view, rules);
        Self::new(view, &Vec::from_iter(&rules.patterns), 1 + rules.rules.len(), |event, bits| {
            bits.extend(after_gaps.contains(event.index()).then(|| gap_bit(rules)));
            refusals.find(event, |rule| bits.push(refusal_bit(rules, rule)));
        })
    }

    /// `further` adds to the list of an event's bits.
    pub fn new(
        view: &View,
        patterns: &[&Pattern],
        further_bits: usize,
        further: impl Fn(EventId, &mut Vec<usize>) + Sync,
    ) -> Self {
        let is_read =
            |field: &&Field| patterns.iter().any(|pattern| pattern.variables().any(|read| read == *field));
        let names: Vec<&Field> = NAMES.iter().filter(is_read).collect();
        let table = Mutex::new(IndexSet::<Vec<usize>>::new());
        let mut numbers = vec![0; view.trace.len()];
        numbers.par_chunks_mut(EVENTS_IN_A_TASK).enumerate().for_each(|(task, numbers)| {
            let mut known: FxHashMap<Vec<usize>, u32> = FxHashMap::default();
            let mut class = |bits: &[usize]| {
                known.get(bits).copied().unwrap_or_else(|| {
                    let number = table.lock().expect("no holder panics").insert_full(bits.to_vec()).0 as u32;
                    known.insert(bits.to_vec(), number);
                    number
                })
            };
            let mut by_names: FxHashMap<(u128, u128), Decided> = FxHashMap::default();
            let mut bits = Vec::new();
            for (index, number) in numbers.iter_mut().enumerate() {
                let event = EventId::new(task * EVENTS_IN_A_TASK + index);
                let row = view.trace.row(event);
                // A growing trace holds such an event back, and nothing asks for its class.
                if row.position as usize >= view.trace.events_of(row.process).len() {
                    continue;
                }
                // Four names to a word, which hashes much faster than a list.
                let symbols = names.iter().fold((0, 0), |(high, low): (u128, u128), field| {
                    let symbol = view.symbol(event, field).flatten().map_or(0, |symbol| symbol.index() + 1);
                    (high << 32 | low >> 96, low << 32 | symbol as u128)
                });
                let decided = by_names.entry(symbols).or_insert_with(|| Decided::new(view, patterns, event));
                bits.clear();
                let holds = |&&open: &&usize| patterns[open].holds(|field| view.field(event, field));
                bits.extend(decided.open.iter().filter(holds));
                further(event, &mut bits);
                *number = if bits.is_empty() {
                    *decided.class.get_or_insert_with(|| class(&decided.matched))
                } else {
                    bits.extend(&decided.matched);
                    class(&bits)
                };
            }
        });
        let as_set = |list: Vec<usize>| {
            let mut set = FixedBitSet::with_capacity(patterns.len() + further_bits);
            set.extend(list);
            set
        };
        Self {
            numbers,
            bits: table.into_inner().expect("no holder panics").into_iter().map(as_set).collect(),
        }
    }

    #[inline]
    pub fn of(&self, event: EventId) -> usize {
        self.numbers[event.index()] as usize
    }

    #[inline]
    pub fn has(&self, event: EventId, bit: usize) -> bool {
        self.bits[self.of(event)].contains(bit)
    }
}

/// What an event's names settle.
struct Decided {
    matched: Vec<usize>,
    open: Vec<usize>,
    /// That of an event with no further bit.
    class: Option<u32>,
}

impl Decided {
    fn new(view: &View, patterns: &[&Pattern], event: EventId) -> Self {
        let mut decided = Self { matched: Vec::new(), open: Vec::new(), class: None };
        for (number, pattern) in patterns.iter().enumerate() {
            match pattern.decide(&mut |field| Some(view.name(view.symbol(event, field)?))) {
                Some(true) => decided.matched.push(number),
                Some(false) => {}
                None => decided.open.push(number),
            }
        }
        decided
    }
}
