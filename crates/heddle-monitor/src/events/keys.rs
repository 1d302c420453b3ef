//! Groups events by the value of a key, once for all the rules that share it.

use std::hash::BuildHasher;
use std::io::Write;
use std::sync::Mutex;

use heddle_logic::condition::{Condition, Value};
use heddle_trace::{EventId, Kind, Lists};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::View;
use super::classes::{Classes, EVENTS_IN_A_TASK};
use crate::rules::Field;

const UNWANTED: u32 = u32::MAX;
const LACKING: u32 = u32::MAX - 1;
/// That of its send, which is earlier in the order.
const AS_SENT: u32 = u32::MAX - 2;
const SHARDS: usize = 64;

/// What the rules of one key need of a class of events.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Nothing,
    /// Only to know that their keys exist.
    Keys,
    Events,
}

pub struct Groups {
    /// The keys as they first come in `trace.order()`, each with its events in that order.
    pub members: Lists<EventId>,
    /// An event of each group, to read the key from. The one group of an empty key has none.
    pub samples: Vec<EventId>,
    /// By class: how many needed events lack the key, and the first of them.
    pub lacking: Vec<(u64, Option<EventId>)>,
}

impl Groups {
    pub fn new(view: &View, classes: &Classes, key: &[Condition<Field>], needs: &[Need]) -> Self {
        let order = view.trace.order();
        // A growing trace may hold back all its events, and then has no class.
        let need = |event: EventId| needs.get(classes.of(event)).copied().unwrap_or(Need::Nothing);
        let members = order.iter().copied().filter(|&event| need(event) == Need::Events);
        let (mut samples, mut lacking) = (Vec::new(), vec![(0, None); needs.len()]);
        if key.is_empty() {
            return Self { members: Lists::new(1, members.map(|event| (0, event))), samples, lacking };
        }
        let coder = Coder::new(view, key);
        let reads_only_data =
            key.iter().flat_map(Condition::variables).all(|field| matches!(field, Field::Data(_)));
        let inherits = |event: EventId| {
            let is_bare = reads_only_data
                && view.trace.row(event).kind() == Kind::Receive
                && view.trace.data(event).is_none();
            let is_source = |send| need(send) == Need::Events && view.trace.row(send).kind() == Kind::Send;
            is_bare && view.trace.send_of(event).is_some_and(is_source)
        };
        // By event.
        let mut codes = vec![UNWANTED; view.trace.len()];
        codes.par_chunks_mut(EVENTS_IN_A_TASK).enumerate().for_each(|(task, codes)| {
            let mut bytes = Vec::new();
            for (code, event) in codes.iter_mut().zip((task * EVENTS_IN_A_TASK..).map(EventId::new)) {
                if need(event) != Need::Nothing {
                    *code = if inherits(event) { AS_SENT } else { coder.code(event, &mut bytes) };
                }
            }
        });
        // A group's number plus one, by code. Pages that no code touches cost nothing.
        let mut numbers = vec![0; coder.limit()];
        for &event in order {
            let as_sent = || codes[view.trace.send_of(event).expect("it inherits").index()];
            // A send's code has become its group's number by now.
            let group = match codes[event.index()] {
                AS_SENT => as_sent(),
                code @ (UNWANTED | LACKING) => code,
                code => {
                    let number = &mut numbers[code as usize];
                    if *number == 0 {
                        samples.push(event);
                        *number = samples.len() as u32;
                    }
                    *number - 1
                }
            };
            if group == LACKING {
                let (count, first) = &mut lacking[classes.of(event)];
                *count += 1;
                first.get_or_insert(event);
            }
            codes[event.index()] = if need(event) == Need::Events { group } else { UNWANTED };
        }
        let grouped =
            order.iter().map(|event| (&codes[event.index()], event)).filter(|(code, _)| **code < LACKING);
        let members = Lists::new(samples.len(), grouped.map(|(code, event)| (*code as usize, *event)));
        Self { members, samples, lacking }
    }
}

/// Gives equal keys, and only those, equal small numbers.
struct Coder<'a> {
    view: &'a View<'a>,
    key: &'a [Condition<Field>],
    /// Below this, a name's symbol or a whole number is its own code.
    direct: usize,
    shards: Vec<Mutex<FxHashMap<Box<[u8]>, u32>>>,
}

impl<'a> Coder<'a> {
    fn new(view: &'a View<'a>, key: &'a [Condition<Field>]) -> Self {
        let direct = view.trace.len().max(view.trace.symbol_count());
        Self { view, key, direct, shards: (0..SHARDS).map(|_| Mutex::default()).collect() }
    }

    #[inline]
    fn code(&self, event: EventId, bytes: &mut Vec<u8>) -> u32 {
        if let [Condition::Variable(field)] = self.key
            && let Some(symbol) = self.view.symbol(event, field)
        {
            return symbol.map_or(LACKING, |symbol| symbol.index() as u32);
        }
        bytes.clear();
        for part in self.key {
            match self.view.value(event, part) {
                Value::Null => return LACKING,
                Value::Integer(number)
                    if self.key.len() == 1 && (0..self.direct as i128).contains(&number) =>
                {
                    return number as u32;
                }
                // UTF-8 has neither of the two highest bytes.
                Value::Integer(number) => bytes.extend([0xFE].into_iter().chain(number.to_le_bytes())),
                Value::Text(text) => bytes.extend(text.as_bytes()),
                other => write!(bytes, "{other}").expect("a vector takes all"),
            }
            bytes.push(0xFF);
        }
        let shard = (FxBuildHasher.hash_one(&bytes[..]) >> 40) as usize % SHARDS;
        let mut known = self.shards[shard].lock().expect("no holder panics");
        known.get(&bytes[..]).copied().unwrap_or_else(|| {
            let code = (self.direct + known.len() * SHARDS + shard) as u32;
            known.insert(bytes[..].into(), code);
            code
        })
    }

    /// Above every code that was given.
    fn limit(self) -> usize {
        let sizes = self.shards.into_iter().map(|shard| shard.into_inner().expect("no holder panics").len());
        self.direct + sizes.max().unwrap_or(0) * SHARDS
    }
}
