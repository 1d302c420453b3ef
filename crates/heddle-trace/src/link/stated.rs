//! Reads the fields that say how events are linked.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::channel::Channels;
use crate::error::json_cause;
use crate::offer::Offers;
use crate::record::Name;
use crate::{ChannelName, Delivery, Error, EventId, Events, Kind, Offer, Symbol};

#[derive(Default)]
pub struct Stated {
    /// An event, and the process and position of one that it follows. None names no process.
    pub after: Vec<(EventId, Option<Symbol>, u32)>,
    pub multicasts: FxHashMap<EventId, Vec<Symbol>>,
    pub keeps: FxHashSet<EventId>,
    /// Empty if no event has one.
    sequences: Vec<Option<u64>>,
    /// In a model's run, a send and a receive of one step are a rendezvous.
    pub has_steps: bool,
}

impl Stated {
    pub fn sequence(&self, event: EventId) -> Option<u64> {
        self.sequences.get(event.index()).copied().flatten()
    }
}

/// Each is read only on a line where it has a meaning. Elsewhere the name is free for users.
#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    offers: Option<&'a RawValue>,
    capacity: Option<&'a RawValue>,
    delivery: Option<&'a RawValue>,
    senders: Option<&'a RawValue>,
    receivers: Option<&'a RawValue>,
    keep: Option<&'a RawValue>,
    sequence: Option<&'a RawValue>,
    step: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(expecting = "an offer, which is an object with `kind`")]
struct WrittenOffer<'a> {
    #[serde(borrow)]
    kind: Name<'a>,
    channel: Option<Name<'a>>,
    peer: Option<Name<'a>>,
    peers: Option<Vec<Name<'a>>>,
    #[serde(rename = "type")]
    message_type: Option<Name<'a>>,
    data: Option<Value>,
    first: Option<bool>,
    id: Option<Name<'a>>,
    text: Option<Name<'a>>,
}

struct Reader<'a> {
    events: &'a Events,
    stated: Stated,
    offers: Offers,
    channels: Channels,
    lists_by_text: FxHashMap<&'a str, u32>,
    lists_by_wait: FxHashMap<[Option<Symbol>; 3], u32>,
    /// Names that no event has, with the symbols that they will get.
    new_names: FxHashMap<String, Symbol>,
}

pub fn read(events: &mut Events) -> Result<(Stated, Offers, Channels), Error> {
    let stated = Stated { has_steps: events.origin.contains_key("model"), ..Stated::default() };
    let (offers, channels, lists_by_text, lists_by_wait, new_names) = Default::default();
    let mut reader = Reader { events, stated, offers, channels, lists_by_text, lists_by_wait, new_names };
    for (event, row) in events.rows() {
        if row.has_links() {
            reader.read_fields(event).map_err(|message| events.place(event).malformed(message))?;
        }
        match (row.kind(), row.channel) {
            (Kind::Wait, _) if reader.offers.of(event).is_none() => reader.imply_offer(event),
            (Kind::Channel, Some(name)) => reader.channel(name).is_shared = true,
            _ => {}
        }
    }
    let Reader { stated, offers, channels, new_names, .. } = reader;
    let mut new_names: Vec<(String, Symbol)> = new_names.into_iter().collect();
    new_names.sort_unstable_by_key(|(_, symbol)| *symbol);
    for (name, _) in new_names {
        events.add_symbol(&name);
    }
    Ok((stated, offers, channels))
}

fn parse<'a, T: Deserialize<'a>>(key: &str, value: Option<&'a RawValue>) -> Result<Option<T>, String> {
    let parsed = value.map(|value| serde_json::from_str(value.get())).transpose();
    parsed.map_err(|error| format!("in `{key}`: {}", json_cause(&error)))
}

impl<'a> Reader<'a> {
    fn read_fields(&mut self, event: EventId) -> Result<(), String> {
        let (events, row) = (self.events, self.events.row(event));
        let fields: Fields = events.fields(event).map_err(|error| json_cause(&error))?;
        for Name(address) in parse::<Vec<Name>>("after", fields.after)?.unwrap_or_default() {
            let parts = address.rsplit_once(':');
            let parts =
                parts.and_then(|(name, number)| Some((name, number.parse::<u32>().ok()?.checked_sub(1)?)));
            let (name, position) =
                parts.ok_or_else(|| format!("in `after`: `{address}` is not an event such as `n1:14`"))?;
            self.stated.after.push((event, events.symbol(name), position));
        }
        if let Some(offers) = fields.offers {
            self.read_offers(event, offers)?;
        }
        if let Some(name) = row.channel {
            self.read_channel(name, row.kind(), &fields)?;
        }
        match row.kind() {
            Kind::Send => {
                let receivers = self.names("receivers", fields.receivers)?;
                self.stated.multicasts.extend(receivers.map(|receivers| (event, receivers)));
            }
            Kind::Receive => {
                self.stated.keeps.extend((parse("keep", fields.keep)? == Some(true)).then_some(event))
            }
            _ => {}
        }
        let is_queued = row.channel.is_some() && matches!(row.kind(), Kind::Send | Kind::Receive);
        let sequence = match fields.sequence {
            _ if self.stated.has_steps => parse("step", fields.step)?,
            sequence if is_queued => parse("sequence", sequence)?,
            _ => None,
        };
        if sequence.is_some() {
            self.stated.sequences.resize(events.len(), None);
            self.stated.sequences[event.index()] = sequence;
        }
        Ok(())
    }

    fn read_channel(&mut self, name: Symbol, kind: Kind, fields: &Fields<'a>) -> Result<(), String> {
        if let Some(capacity) = parse::<u32>("capacity", fields.capacity)? {
            let channel = self.channel(name);
            channel.is_shared = true;
            if let Some(earlier) = channel.capacity.replace(capacity).filter(|earlier| *earlier != capacity) {
                let name = self.events.name(name);
                return Err(format!(
                    "`{name}` has the capacity {capacity} here, but {earlier} on an earlier line"
                ));
            }
        }
        if kind == Kind::Channel {
            let delivery: Option<Delivery> = parse("delivery", fields.delivery)?;
            let senders = self.names("senders", fields.senders)?;
            let receivers = self.names("receivers", fields.receivers)?;
            let channel = self.channel(name);
            channel.delivery = delivery.or(channel.delivery);
            for (known, more) in [(&mut channel.senders, senders), (&mut channel.receivers, receivers)] {
                if let Some(more) = more {
                    known.get_or_insert_default().extend(more);
                }
            }
        }
        Ok(())
    }

    fn read_offers(&mut self, event: EventId, text: &'a RawValue) -> Result<(), String> {
        if !self.lists_by_text.contains_key(text.get()) {
            let written: Vec<WrittenOffer> = parse("offers", Some(text))?.unwrap_or_default();
            let list = written.into_iter().map(|offer| Offer {
                kind: Kind::named(&offer.kind.0),
                kind_name: self.symbol(offer.kind),
                channel: offer.channel.map(|name| self.symbol(name)),
                peer: offer.peer.map(|name| self.symbol(name)),
                message_type: offer.message_type.map(|name| self.symbol(name)),
                peers: offer.peers.map(|names| names.into_iter().map(|name| self.symbol(name)).collect()),
                data: offer.data,
                first: offer.first == Some(true),
                text: offer.text.map(|text| self.symbol(text)),
                id: offer.id.map(|id| id.0.into()),
            });
            let list = list.collect();
            self.offers.lists.push(list);
            self.lists_by_text.insert(text.get(), self.offers.lists.len() as u32);
        }
        self.set_offers(event, self.lists_by_text[text.get()]);
        Ok(())
    }

    fn imply_offer(&mut self, wait: EventId) {
        let row = self.events.row(wait);
        let (channel, peer, message_type) = (row.channel, row.peer, row.message_type);
        let number = *self.lists_by_wait.entry([channel, peer, message_type]).or_insert_with(|| {
            self.offers.lists.push(vec![Offer { channel, peer, message_type, ..Offer::new(Kind::Receive) }]);
            self.offers.lists.len() as u32
        });
        self.set_offers(wait, number);
    }

    fn set_offers(&mut self, event: EventId, number: u32) {
        self.offers.numbers.resize(self.events.len(), 0);
        self.offers.numbers[event.index()] = number;
    }

    fn channel(&mut self, name: Symbol) -> &mut crate::Channel {
        let channel = self.channels.add(ChannelName::Named(name));
        &mut self.channels.all[channel.index()]
    }

    fn names(&mut self, key: &str, list: Option<&RawValue>) -> Result<Option<Vec<Symbol>>, String> {
        Ok(parse::<Vec<Name>>(key, list)?
            .map(|names| names.into_iter().map(|name| self.symbol(name)).collect()))
    }

    fn symbol(&mut self, Name(name): Name) -> Symbol {
        let fresh = Symbol::new(self.events.symbol_count() + self.new_names.len());
        self.events.symbol(&name).unwrap_or_else(|| *self.new_names.entry(name.into()).or_insert(fresh))
    }
}
