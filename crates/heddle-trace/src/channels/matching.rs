//! Which receives can take which messages, without trying each pair.
//!
//! Receives that ask for the same values form a class. Those of a channel come in few shapes, that is, sets of fields
//! that they compare. So a message finds its classes with one hash of its own values for each shape.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use serde_json::Value;

use crate::payload::{holds, outline, pick};
use crate::{ChannelName, EventId, Offer, Symbol, Trace};

/// An offer to receive.
#[derive(Clone, Copy)]
pub(crate) struct Want<'a> {
    pub receiver: Symbol,
    pub channel: ChannelName,
    pub offer: &'a Offer,
}

/// A message, or an offer to send one.
#[derive(Clone, Copy)]
pub(crate) struct Parcel<'a> {
    pub sender: Symbol,
    pub channel: ChannelName,
    /// The only process that may take it.
    pub to: Option<Symbol>,
    pub content: Content<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    /// `is_first` unless another message is known to be ahead of it.
    Sent { send: EventId, is_first: bool },
    /// What it does not say of its type or data may be anything. No process takes its own offer.
    Offered(&'a Offer),
}

/// The positions of those that have a match.
pub(crate) struct Matches {
    pub wants: FixedBitSet,
    pub parcels: FixedBitSet,
}

/// What a parcel says of itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stated {
    message_type: bool,
    data: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Request<'a> {
    channel: ChannelName,
    to: Option<Symbol>,
    peer: Option<Symbol>,
    message_type: Option<Symbol>,
    data: Option<&'a Value>,
    first: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    peer: bool,
    message_type: bool,
    /// A request's `data`, with `true` for each value that it compares.
    data: Option<Value>,
}

#[derive(Default)]
struct Class {
    wants: Vec<usize>,
    receivers: Few,
    has_message: bool,
    offering: Few,
}

/// Enough of a set of processes to tell whether it has one other than a given one.
#[derive(Default)]
struct Few {
    first: Option<Symbol>,
    has_more: bool,
}

impl Few {
    fn add(&mut self, process: Symbol) {
        self.has_more |= *self.first.get_or_insert(process) != process;
    }

    fn has_other_than(&self, process: Symbol) -> bool {
        self.has_more || self.first.is_some_and(|first| first != process)
    }
}

impl<'a> Parcel<'a> {
    pub fn offered(sender: Symbol, channel: ChannelName, offer: &'a Offer) -> Self {
        Self { sender, channel, to: offer.peer, content: Content::Offered(offer) }
    }

    fn stated(&self) -> Stated {
        match self.content {
            Content::Sent { .. } => Stated { message_type: true, data: true },
            Content::Offered(offer) => {
                Stated { message_type: offer.message_type.is_some(), data: offer.data.is_some() }
            }
        }
    }

    fn data(&self, trace: &Trace) -> Cow<'a, Value> {
        match self.content {
            Content::Sent { send, .. } => Cow::Owned(
                trace.data(send).and_then(|data| serde_json::from_str(data).ok()).unwrap_or_default(),
            ),
            Content::Offered(offer) => offer.data.as_ref().map(Cow::Borrowed).unwrap_or_default(),
        }
    }
}

pub(crate) fn find(trace: &Trace, wants: &[Want], parcels: &[Parcel]) -> Matches {
    let mut matches = Matches {
        wants: FixedBitSet::with_capacity(wants.len()),
        parcels: FixedBitSet::with_capacity(parcels.len()),
    };
    for stated in parcels.iter().map(Parcel::stated).collect::<FxHashSet<_>>() {
        let mut index = Index::new(wants, stated);
        for (position, parcel) in parcels.iter().enumerate().filter(|(_, parcel)| parcel.stated() == stated) {
            matches.parcels.set(position, index.present(trace, parcel));
        }
        for (_, class) in index.classes.values().flatten() {
            let is_met =
                |want: &usize| class.has_message || class.offering.has_other_than(wants[*want].receiver);
            matches.wants.extend(class.wants.iter().copied().filter(is_met));
        }
    }
    matches
}

#[derive(Default)]
struct Index<'a> {
    shapes: FxHashMap<ChannelName, FxHashSet<Shape>>,
    classes: FxHashMap<u64, Vec<(Request<'a>, Class)>>,
}

impl<'a> Index<'a> {
    /// For parcels that say only so much.
    fn new(wants: &[Want<'a>], stated: Stated) -> Self {
        let mut index = Self::default();
        for (position, &Want { receiver, channel, offer }) in wants.iter().enumerate() {
            let (peer, message_type) = (offer.peer, offer.message_type.filter(|_| stated.message_type));
            let data = offer.data.as_ref().filter(|_| stated.data);
            let shape =
                Shape { peer: peer.is_some(), message_type: message_type.is_some(), data: data.map(outline) };
            for to in [None, Some(receiver)] {
                let request = Request { channel, to, peer, message_type, data, first: offer.first };
                let alike = index.classes.entry(shape.key(request)).or_default();
                let known = alike.iter().position(|(other, _)| *other == request).unwrap_or_else(|| {
                    alike.push((request, Class::default()));
                    alike.len() - 1
                });
                alike[known].1.wants.push(position);
                alike[known].1.receivers.add(receiver);
            }
            index.shapes.entry(channel).or_default().insert(shape);
        }
        index
    }

    /// Tells each class that matches it, and returns whether some receiver could take it.
    fn present(&mut self, trace: &Trace, parcel: &Parcel) -> bool {
        let Some(shapes) = self.shapes.get(&parcel.channel) else { return false };
        let compares_data = shapes.iter().any(|shape| shape.data.is_some());
        let data = if compares_data { parcel.data(trace) } else { Cow::default() };
        let (message_type, first) = match parcel.content {
            Content::Sent { send, is_first } => (trace.row(send).message_type, is_first),
            Content::Offered(offer) => (offer.message_type, true),
        };
        let Parcel { sender, channel, to, .. } = *parcel;
        let own = Request { channel, to, peer: Some(sender), message_type, data: Some(&data), first };
        let mut is_wanted = false;
        for shape in shapes {
            let classes = self.classes.get_mut(&shape.key(own)).into_iter().flatten();
            for (_, class) in classes.filter(|(request, _)| request.is_met_by(own)) {
                match parcel.content {
                    Content::Sent { .. } => (class.has_message, is_wanted) = (true, true),
                    Content::Offered(_) => {
                        class.offering.add(sender);
                        is_wanted |= class.receivers.has_other_than(sender);
                    }
                }
            }
        }
        is_wanted
    }
}

impl Request<'_> {
    fn is_met_by(&self, parcel: Request) -> bool {
        (self.channel, self.to) == (parcel.channel, parcel.to)
            && (self.peer.is_none() || self.peer == parcel.peer)
            && (self.message_type.is_none() || self.message_type == parcel.message_type)
            && self.data.zip(parcel.data).is_none_or(|(wanted, data)| holds(data, wanted))
            && (parcel.first || !self.first)
    }
}

impl Shape {
    /// The same for a request of this shape and for each parcel that meets it.
    fn key(&self, values: Request) -> u64 {
        let mut hasher = FxHasher::default();
        let (peer, message_type) =
            (values.peer.filter(|_| self.peer), values.message_type.filter(|_| self.message_type));
        (values.channel, values.to, peer, message_type).hash(&mut hasher);
        if let Some((outline, data)) = self.data.as_ref().zip(values.data) {
            pick(data, outline).hash(&mut hasher);
        }
        hasher.finish()
    }
}
