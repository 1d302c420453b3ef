//! What a waiting process is ready to do.

use serde_json::Value;

use crate::index::Lists;
use crate::payload::holds;
use crate::{EventId, Events, Kind, Symbol};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Offer {
    pub kind: Kind,
    /// As it was written, for [`Kind::Other`].
    pub kind_name: Symbol,
    pub channel: Option<Symbol>,
    /// The only process that can answer.
    pub peer: Option<Symbol>,
    /// Every process that could make it possible, if the trace says. Unlike `peer`, it selects no message.
    pub peers: Option<Vec<Symbol>>,
    pub message_type: Option<Symbol>,
    /// What a message's `data` must hold.
    pub data: Option<Value>,
    /// A receive that cannot pass over a message: the oldest one must be the one that matches.
    pub first: bool,
    pub id: Option<String>,
    pub text: Option<Symbol>,
}

impl Offer {
    /// One of this kind, which asks for nothing in particular.
    pub fn new(kind: Kind) -> Self {
        let (channel, peer, peers, message_type, data, first, id, text) = Default::default();
        let kind_name = Symbol::new(kind as usize);
        Self { kind, kind_name, channel, peer, peers, message_type, data, first, id, text }
    }

    /// Whether it passes over some of its channel's messages.
    pub fn is_selective(&self) -> bool {
        self.peer.is_some() || self.message_type.is_some() || self.data.is_some()
    }

    /// Whether the sender, type and data of `send` are those that this offer asks for. The channel is
    /// the caller's business.
    pub fn accepts(&self, events: &Events, send: EventId) -> bool {
        let row = events.row(send);
        let data = || events.data(send).and_then(|data| serde_json::from_str(data).ok()).unwrap_or_default();
        self.peer.is_none_or(|peer| peer == events.process_symbol(row.process))
            && self.message_type.is_none_or(|wanted| Some(wanted) == row.message_type)
            && self.data.as_ref().is_none_or(|wanted| holds(&data(), wanted))
    }
}

/// Each distinct list of offers is kept once.
#[derive(Default)]
pub(crate) struct Offers {
    pub lists: Vec<Vec<Offer>>,
    /// The number of each event's list plus one, or 0. Empty if no event has any.
    pub numbers: Vec<u32>,
}

impl Offers {
    /// Those of the event itself, or else of the wait that it ends.
    #[inline]
    pub fn at(&self, events: &Events, by_process: &Lists<EventId>, event: EventId) -> Option<&[Offer]> {
        if self.numbers.is_empty() {
            return None;
        }
        self.of(event).or_else(|| {
            let row = events.row(event);
            let previous = by_process.get(row.process.index())[(row.position as usize).checked_sub(1)?];
            self.of(previous).filter(|_| events.row(previous).kind() == Kind::Wait)
        })
    }

    #[inline]
    pub fn of(&self, event: EventId) -> Option<&[Offer]> {
        Some(&self.lists[(*self.numbers.get(event.index())? as usize).checked_sub(1)?])
    }
}
