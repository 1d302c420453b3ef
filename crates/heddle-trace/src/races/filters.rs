//! Which messages a receive would take. A run may have as many filters as messages, as when each
//! receive waits for its own reference, so filters are found by key and never tried one by one.

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::payload::{holds, outline, pick};
use crate::{EventId, Offer, Symbol, Trace};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    peer: Option<Symbol>,
    message_type: Option<Symbol>,
    /// Null takes anything.
    data: Value,
}

/// The filters of one queue, each with the number of its class.
#[derive(Default)]
pub struct Filters {
    classes: FxHashMap<Filter, u32>,
    /// What some filter looks at: the sender, the type, and the paths in `data` that hold `true`.
    shapes: Vec<(bool, bool, Value)>,
    /// The class that takes everything, which is usually the only one.
    open: Option<u32>,
}

impl Filter {
    pub fn of(offer: &Offer) -> Self {
        let data = offer.data.as_ref().map_or(Value::Null, |data| pick(data, data));
        Self { peer: offer.peer, message_type: offer.message_type, data }
    }

    /// Whether `receive`, with this filter, fits an offer of `send`, or else what `send` did.
    pub fn admits(&self, trace: &Trace, send: EventId, offer: Option<usize>, receive: EventId) -> bool {
        let (sender, receiver) = (trace.row(send).process, trace.row(receive).process);
        let offer = offer.map(|offer| &trace.offers(send)[offer]);
        // An offer to send need not say what it would have sent.
        let fits = match offer {
            Some(offer) => {
                self.message_type.zip(offer.message_type).is_none_or(|(wanted, sent)| wanted == sent)
                    && offer.data.as_ref().is_none_or(|data| holds(data, &pick(&self.data, data)))
                    && offer.peer.is_none_or(|peer| peer == trace.process_symbol(receiver))
            }
            None => {
                let other_half = trace.simultaneous(send);
                self.message_type.is_none_or(|wanted| Some(wanted) == message_type(trace, send, other_half))
                    && (self.data.is_null() || holds(&data(trace, send, other_half), &self.data))
            }
        };
        fits && sender != receiver && self.peer.is_none_or(|peer| peer == trace.process_symbol(sender))
    }

    /// Whether it takes nothing that `other` would not.
    pub fn is_within(&self, other: &Self) -> bool {
        other.peer.is_none_or(|peer| self.peer == Some(peer))
            && other.message_type.is_none_or(|wanted| self.message_type == Some(wanted))
            && holds(&self.data, &other.data)
    }
}

impl Filters {
    /// Gives the filter's class, which is `fresh` if it had none.
    pub fn add(&mut self, filter: &Filter, fresh: u32) -> u32 {
        if let Some(class) = self.classes.get(filter) {
            return *class;
        }
        let paths = outline(&filter.data);
        let shape = (filter.peer.is_some(), filter.message_type.is_some(), paths);
        if *filter == Filter::default() {
            self.open = Some(fresh);
        } else if !self.shapes.contains(&shape) {
            self.shapes.push(shape);
        }
        self.classes.insert(filter.clone(), fresh);
        fresh
    }

    /// Appends the classes that would take this message.
    #[inline]
    pub fn matching(&self, trace: &Trace, send: EventId, receive: Option<EventId>, classes: &mut Vec<u32>) {
        classes.extend(self.open);
        if self.shapes.is_empty() {
            return;
        }
        let (sender, sent) =
            (trace.process_symbol(trace.row(send).process), message_type(trace, send, receive));
        let is_read = self.shapes.iter().any(|(.., paths)| !paths.is_null());
        let data = if is_read { data(trace, send, receive) } else { Value::Null };
        let start = classes.len();
        for (has_peer, has_type, paths) in &self.shapes {
            let (peer, message_type) = (has_peer.then_some(sender), sent.filter(|_| *has_type));
            // A message that lacks a field looks like a filter of another shape, and is found by that.
            let class = self.classes.get(&Filter { peer, message_type, data: pick(&data, paths) });
            classes.extend(
                class.filter(|class| Some(**class) != self.open && !classes[start..].contains(class)),
            );
        }
    }
}

/// Either end of a message may say what it is.
fn message_type(trace: &Trace, send: EventId, receive: Option<EventId>) -> Option<Symbol> {
    trace.row(send).message_type.or_else(|| trace.row(receive?).message_type)
}

fn data(trace: &Trace, send: EventId, receive: Option<EventId>) -> Value {
    let text = trace.data(send).or_else(|| trace.data(receive?));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}
