//! What each channel holds at a cut, and who waits at its ends.

pub(crate) mod matching;
mod transitions;

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
pub use transitions::{Transition, transitions};

use self::matching::{Content, Parcel, Want};
use crate::{ChannelName, Cut, EventId, Finding, Kind, Message, Offer, ProcessId, Reason, Symbol, Trace};

/// Which ends of a channel are ready. A message in a buffer makes the sending end ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Empty,
    SenderWaiting,
    ReceiverWaiting,
    BothReady,
}

/// A named channel or a mailbox, at a cut.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub name: ChannelName,
    pub capacity: Option<u32>,
    /// The sends whose messages it holds, oldest first.
    pub contents: Vec<EventId>,
    /// For each process that offers to send and finds no room, its `wait`, or the event that it is about to do.
    pub senders: Vec<EventId>,
    /// The same for each process that offers to receive.
    pub receivers: Vec<EventId>,
    /// Whether some receiver's offer matches a message, or a sender's offer of a rendezvous.
    pub has_match: bool,
}

impl State {
    fn new(sender: bool, receiver: bool) -> Self {
        match (sender, receiver) {
            (false, false) => Self::Empty,
            (true, false) => Self::SenderWaiting,
            (false, true) => Self::ReceiverWaiting,
            (true, true) => Self::BothReady,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::SenderWaiting => "sender-waiting",
            Self::ReceiverWaiting => "receiver-waiting",
            Self::BothReady => "both-ready",
        }
    }
}

impl Snapshot {
    pub fn state(&self) -> State {
        State::new(!self.contents.is_empty() || !self.senders.is_empty(), !self.receivers.is_empty())
    }
}

/// Every channel and mailbox that the trace uses anywhere, or that is offered at this cut.
pub fn snapshots(trace: &Trace, cut: &Cut) -> Vec<Snapshot> {
    let mut table = Table { trace, snapshots: Vec::new(), numbers: FxHashMap::default() };
    for channel in trace.channels().iter().filter(|channel| is_listed(channel.name)) {
        table.entry(channel.name);
    }
    for (send, message) in deliveries(trace) {
        if cut.holds(trace, send) && !message.receive.is_some_and(|receive| cut.holds(trace, receive)) {
            table.entry(trace.channel(message.channel).name).contents.push(send);
        }
    }
    let mut ranks = vec![0; trace.len()];
    trace.order().iter().zip(0u32..).for_each(|(event, rank)| ranks[event.index()] = rank);
    let mut parcels = Vec::new();
    for snapshot in &mut table.snapshots {
        snapshot.contents.sort_by_key(|send| ranks[send.index()]);
        let is_numbered = sort_by_sequence(trace, &mut snapshot.contents, |send| *send);
        let sends = snapshot.contents.iter().map(|send| (*send, trace.row(*send).peer));
        parcels.extend(queued(trace, snapshot.name, sends, is_numbered));
    }

    let stands: Vec<_> = trace.processes().filter_map(|process| stand(trace, cut, process)).collect();
    let mut wants = Vec::new();
    for (event, offers) in &stands {
        let process = trace.process_symbol(trace.row(*event).process);
        for (channel, offer) in offers.iter().filter_map(|offer| Some((channel_of(process, offer)?, offer))) {
            let snapshot = table.entry(channel);
            let is_full =
                snapshot.capacity.is_some_and(|capacity| snapshot.contents.len() >= capacity as usize);
            let end = match offer.kind {
                Kind::Receive => {
                    wants.push(Want { receiver: process, channel, offer });
                    &mut snapshot.receivers
                }
                _ if is_full => {
                    parcels.extend(
                        (snapshot.capacity == Some(0)).then(|| Parcel::offered(process, channel, offer)),
                    );
                    &mut snapshot.senders
                }
                _ => continue,
            };
            if end.last() != Some(event) {
                end.push(*event);
            }
        }
    }
    for want in matching::find(trace, &wants, &parcels).wants.ones() {
        table.entry(wants[want].channel).has_match = true;
    }
    table.snapshots
}

struct Table<'a> {
    trace: &'a Trace,
    snapshots: Vec<Snapshot>,
    numbers: FxHashMap<ChannelName, usize>,
}

impl Table<'_> {
    fn entry(&mut self, name: ChannelName) -> &mut Snapshot {
        let number = *self.numbers.entry(name).or_insert_with(|| {
            let (contents, senders, receivers, has_match) = Default::default();
            let capacity = capacity(self.trace, name);
            self.snapshots.push(Snapshot { name, capacity, contents, senders, receivers, has_match });
            self.snapshots.len() - 1
        });
        &mut self.snapshots[number]
    }
}

fn is_listed(channel: ChannelName) -> bool {
    matches!(channel, ChannelName::Named(_) | ChannelName::Mailbox(_))
}

pub(crate) fn capacity(trace: &Trace, channel: ChannelName) -> Option<u32> {
    trace.channel(trace.find_channel(channel)?).capacity
}

/// Each message with its send. One that was received twice leaves its channel with the first receive.
fn deliveries(trace: &Trace) -> impl Iterator<Item = (EventId, &Message)> + Clone {
    let repeats = trace.findings().iter().filter_map(|finding| match finding {
        Finding::ReceivedTwice { again, .. } => Some(*again),
        _ => None,
    });
    let repeats: FxHashSet<EventId> = repeats.collect();
    let messages = trace.messages().iter().filter(move |message| {
        is_listed(trace.channel(message.channel).name)
            && !message.receive.is_some_and(|each| repeats.contains(&each))
    });
    messages.filter_map(|message| Some((message.send?, message)))
}

/// Sorts a channel's messages as they came, if the trace numbers them all, and returns whether it does.
pub(crate) fn sort_by_sequence<T>(trace: &Trace, messages: &mut [T], send: impl Fn(&T) -> EventId) -> bool {
    let field = if trace.origin.contains_key("model") { "step" } else { "sequence" };
    let number = |message: &T| trace.field::<u64>(send(message), field);
    let is_numbered = messages.iter().all(|message| number(message).is_some());
    if is_numbered {
        messages.sort_by_cached_key(number);
    }
    is_numbered
}

/// The messages of one channel, each with its addressee. They must be in their senders' order. Unless they are
/// numbered too, any sender's oldest may be the first.
pub(crate) fn queued<'a>(
    trace: &Trace,
    channel: ChannelName,
    sends: impl Iterator<Item = (EventId, Option<Symbol>)>,
    is_numbered: bool,
) -> impl Iterator<Item = Parcel<'a>> {
    let is_shared = trace.find_channel(channel).is_some_and(|channel| trace.channel(channel).is_shared);
    let mut ahead = FxHashSet::default();
    sends.map(move |(send, to)| {
        let row = trace.row(send);
        let sender = trace.process_symbol(row.process);
        // An addressee other than `peer` is one of a multicast's.
        let to = to.filter(|to| !is_shared || row.peer != Some(*to));
        let is_first = ahead.insert((to, (!is_numbered).then_some(sender)));
        Parcel { sender, channel, to, content: Content::Sent { send, is_first } }
    })
}

/// Where a process's offer sends or receives.
pub(crate) fn channel_of(process: Symbol, offer: &Offer) -> Option<ChannelName> {
    let owner = match offer.kind {
        Kind::Send => offer.peer,
        Kind::Receive => Some(process),
        _ => return None,
    };
    offer.channel.map(ChannelName::Named).or(owner.map(ChannelName::Mailbox))
}

/// The event at which a process stands, and what it offers there. That is the `wait` that it has begun, or else the
/// send or receive that it does next. A `wait` with no time begins as soon as the event before it is done.
fn stand<'a>(trace: &'a Trace, cut: &Cut, process: ProcessId) -> Option<(EventId, Cow<'a, [Offer]>)> {
    let (done, rest) = trace.events_of(process).split_at(cut.length(process));
    let kind = |event: &EventId| trace.row(*event).kind();
    if let Some(wait) = done.last().filter(|event| kind(event) == Kind::Wait) {
        return Some((*wait, trace.offers(*wait).into()));
    }
    let spawn = trace.causes(*rest.first()?).iter().find(|cause| cause.reason == Reason::Spawn);
    if spawn.is_some_and(|spawn| !cut.holds(trace, spawn.event)) {
        return None;
    }
    let next = *rest.iter().find(|event| kind(event) != Kind::Channel)?;
    let row = trace.row(next);
    let other_end =
        || trace.send_of(next).or(trace.simultaneous(next)).and_then(|end| trace.row(end).channel);
    let offers = match (row.kind(), trace.stated_offers(next)) {
        (Kind::Wait, _) if row.time().is_some() => return None,
        (_, Some(offers)) => offers.into(),
        (Kind::Receive, None) => {
            vec![Offer { channel: row.channel.or_else(other_end), ..Offer::new(Kind::Receive) }].into()
        }
        (Kind::Send, None) => {
            let channel = Some(row.channel.or_else(other_end)?);
            let data = trace.data(next).and_then(|data| serde_json::from_str(data).ok());
            vec![Offer { channel, message_type: row.message_type, data, ..Offer::new(Kind::Send) }].into()
        }
        _ => return None,
    };
    Some((next, offers))
}
