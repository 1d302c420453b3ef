//! Where messages wait.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::{ChannelId, Events, Symbol};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub name: ChannelName,
    /// 0 is a rendezvous, and None has no limit.
    pub capacity: Option<u32>,
    /// None if the trace does not say.
    pub delivery: Option<Delivery>,
    /// Every process that could ever send on it, if the trace says.
    pub senders: Option<Vec<Symbol>>,
    pub receivers: Option<Vec<Symbol>>,
    /// Whether any receiver may take any message, so that a send's `peer` only tells who did. It is
    /// so once the channel is declared or has a capacity. Elsewhere `peer` is an address.
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ChannelName {
    Named(Symbol),
    /// The messages for this process that name no channel.
    Mailbox(Symbol),
    /// The calls that arrive at this process.
    Calls(Symbol),
    /// A message with no known destination, or one that only a certain wait can take, such as a call's result.
    Unknown,
}

/// Which messages of a channel keep their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// Those whose sends are ordered.
    #[default]
    Causal,
    /// Those of one sender.
    Sender,
    Any,
}

impl ChannelName {
    pub fn describe(self, events: &Events) -> String {
        match self {
            Self::Named(name) => events.name(name).to_owned(),
            Self::Mailbox(owner) => format!("mailbox of {}", events.name(owner)),
            Self::Calls(owner) => format!("calls to {}", events.name(owner)),
            Self::Unknown => "no channel".to_owned(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Channels {
    pub all: Vec<Channel>,
    numbers: FxHashMap<ChannelName, ChannelId>,
}

impl Channels {
    pub fn find(&self, name: ChannelName) -> Option<ChannelId> {
        self.numbers.get(&name).copied()
    }

    #[inline]
    pub fn add(&mut self, name: ChannelName) -> ChannelId {
        *self.numbers.entry(name).or_insert_with(|| {
            let (capacity, delivery, senders, receivers, is_shared) = Default::default();
            self.all.push(Channel { name, capacity, delivery, senders, receivers, is_shared });
            ChannelId::new(self.all.len() - 1)
        })
    }
}
