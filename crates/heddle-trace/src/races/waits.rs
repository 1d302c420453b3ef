//! Finds the waits of a trace, what each was open to, and the messages that could have suited it.

use rustc_hash::FxHashMap;

use super::filters::{Filter, Filters};
use super::predecessors::Predecessors;
use crate::index::Lists;
use crate::{
    ChannelId, ChannelName, Delivery, EventId, Kind, Message, Offer, ProcessId, Reason, Symbol, Trace,
};

pub struct Waits {
    /// In the order of their events.
    pub all: Vec<Wait>,
    pub queues: Vec<Queue>,
    pub classes: Vec<Class>,
    /// The messages of each class. Those of one receiver are in the order in which it took them.
    pub items: Lists<Item>,
    /// By queue, the sends that left no message: offers that were not taken, and those of a
    /// rendezvous with several receivers.
    pub offered: Vec<(usize, EventId, Option<usize>)>,
    pub predecessors: Predecessors,
    openings: Vec<Vec<Opening>>,
}

#[derive(Clone, Copy)]
pub struct Wait {
    pub event: EventId,
    pub position: u32,
    /// Where its own message probably is among the items of its class.
    pub rank: u32,
    openings: u32,
    pub has_ended: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    /// An offer of only the first message waits behind every other. So its class takes anything, and the
    /// offer at `first` then says which of those candidates it would have taken.
    Receive {
        class: u32,
        first: Option<usize>,
    },
    /// With no offer, the send that the event is.
    Send {
        queue: u32,
        offer: Option<usize>,
    },
    Timer {
        offer: usize,
    },
}

/// A channel, or the part of one that is addressed to one process.
pub struct Queue {
    pub name: ChannelName,
    channel: Option<ChannelId>,
    pub capacity: Option<u32>,
    pub delivery: Delivery,
    pub receivers: Receivers,
    filters: Filters,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receivers {
    None,
    One(ProcessId),
    Several,
}

/// The messages of one queue that pass one filter.
pub struct Class {
    pub queue: u32,
    pub filter: Filter,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub send: EventId,
    pub receive: Option<EventId>,
    /// The position of the receive, or the greatest number.
    pub taken_at: u32,
    /// The receive would have taken any earlier message of this class first.
    pub shows_order: bool,
}

struct Builder<'a> {
    trace: &'a Trace,
    delivery: Delivery,
    has_inboxes: bool,
    /// By channel: each of its messages is for one process only.
    is_addressed: Vec<bool>,
    queues: Vec<Queue>,
    queue_numbers: FxHashMap<(ChannelName, Option<Symbol>), u32>,
    classes: Vec<Class>,
    openings: Vec<Vec<Opening>>,
    /// By the process, the channel that it took from, and the address of its list of offers.
    opening_numbers: FxHashMap<(ProcessId, Option<ChannelId>, usize), u32>,
}

/// The sends that an event took.
#[inline]
pub fn sources(trace: &Trace, event: EventId) -> impl Iterator<Item = EventId> {
    let is_message = |reason| matches!(reason, Reason::Message | Reason::Rendezvous | Reason::Call);
    trace.causes(event).iter().filter(move |cause| is_message(cause.reason)).map(|cause| cause.event)
}

/// What a process needs in order to stand at `event`, whichever choice it then makes.
pub fn approach(trace: &Trace, event: EventId) -> impl Iterator<Item = EventId> {
    let causes =
        trace.causes(event).iter().filter(|cause| matches!(cause.reason, Reason::Spawn | Reason::After));
    causes.map(|cause| cause.event).chain(trace.previous(event))
}

/// Which of a send's offers it was.
pub fn taken_send(trace: &Trace, event: EventId) -> Option<usize> {
    let row = trace.row(event);
    let data = || trace.data(event).and_then(|data| serde_json::from_str(data).ok()).unwrap_or_default();
    let fits = |offer: &Offer| {
        (offer.kind, offer.channel) == (row.kind(), row.channel)
            && offer.peer.zip(row.peer).is_none_or(|(offered, sent)| offered == sent)
            && offer.message_type.is_none_or(|offered| Some(offered) == row.message_type)
            && offer.data.as_ref().is_none_or(|offered| crate::payload::holds(&data(), offered))
    };
    trace.offers(event).iter().position(fits).filter(|_| row.kind() == Kind::Send)
}

impl Queue {
    /// The channel, if a send can find it full.
    pub fn bounded(&self) -> Option<ChannelId> {
        self.channel.filter(|_| self.capacity.is_some())
    }
}

impl Waits {
    pub fn new(trace: &Trace, delivery: Delivery, has_inboxes: bool) -> Self {
        let (queues, queue_numbers, classes, openings, opening_numbers) = Default::default();
        let is_addressed = addressed_channels(trace);
        let mut builder = Builder {
            trace,
            delivery,
            has_inboxes,
            is_addressed,
            queues,
            queue_numbers,
            classes,
            openings,
            opening_numbers,
        };
        let (mut all, openings_of_messages) = builder.receives();
        let mut offered = Vec::new();
        let items =
            builder.other_waits(&mut all, &mut offered).items(&openings_of_messages, &mut all, &mut offered);
        if !all.is_sorted_by_key(|wait| wait.event) {
            all.sort_by_key(|wait| wait.event);
        }
        all.dedup_by_key(|wait| wait.event);
        let Builder { queues, classes, openings, .. } = builder;
        let mut predecessors = Predecessors::default();
        for (number, class) in classes.iter().enumerate() {
            if queues[class.queue as usize].receivers == Receivers::Several {
                predecessors.add(trace, number, items.get(number));
            }
        }
        Self { all, queues, classes, items, offered, predecessors, openings }
    }

    #[inline]
    pub fn openings(&self, wait: &Wait) -> &[Opening] {
        &self.openings[wait.openings as usize]
    }

    /// Whether some candidates are not messages in an inbox.
    pub fn needs_order(&self) -> bool {
        self.queues.iter().any(|queue| queue.receivers == Receivers::Several)
            || self.openings.iter().flatten().any(|opening| matches!(opening, Opening::Send { .. }))
    }
}

fn addressed_channels(trace: &Trace) -> Vec<bool> {
    let is_model = trace.origin.contains_key("model");
    let is_open =
        |channel: &crate::Channel| matches!(channel.name, ChannelName::Named(_)) && !channel.is_shared;
    let mut is_addressed: Vec<bool> =
        trace.channels().iter().map(|channel| is_open(channel) && !is_model).collect();
    for message in trace.messages() {
        let Some(send) = message.send.filter(|_| is_addressed[message.channel.index()]) else { continue };
        let receiver = message.receive.map(|receive| trace.process_symbol(trace.row(receive).process));
        let is_kept =
            trace.row(send).peer.is_some_and(|peer| receiver.is_none_or(|receiver| receiver == peer));
        is_addressed[message.channel.index()] = is_kept || trace.is_multicast(send);
    }
    is_addressed
}

impl Builder<'_> {
    /// Gives also the number of the openings of each message's receive.
    fn receives(&mut self) -> (Vec<Wait>, Vec<Option<u32>>) {
        let trace = self.trace;
        let (mut waits, mut ranks) = (Vec::with_capacity(trace.messages().len()), Vec::new());
        let of_messages = trace.messages().iter().map(|message| {
            let event =
                message.receive.filter(|_| trace.channel(message.channel).name != ChannelName::Unknown)?;
            let openings = self.openings_of(event, Some(message.channel));
            let position = trace.row(event).position;
            ranks.resize(self.openings.len(), 0);
            let rank = ranks[openings as usize];
            ranks[openings as usize] += 1;
            waits.extend(message.send.map(|_| Wait { event, position, rank, openings, has_ended: true }));
            Some(openings)
        });
        let of_messages = of_messages.collect();
        (waits, of_messages)
    }

    /// The events with offers that are no receives.
    fn other_waits(
        &mut self,
        waits: &mut Vec<Wait>,
        offered: &mut Vec<(usize, EventId, Option<usize>)>,
    ) -> &mut Self {
        let trace = self.trace;
        for &event in if trace.has_offers() { trace.order() } else { &[] } {
            let Some(offers) = trace.stated_offers(event) else { continue };
            let row = trace.row(event);
            let has_ended = row.kind() != Kind::Wait;
            let goes_on = || trace.next(event).is_some_and(|next| trace.row(next).kind() != Kind::Crash);
            if row.kind() == Kind::Crash || (!has_ended && goes_on()) {
                continue;
            }
            let openings = self.openings_of(event, None);
            let taken = taken_send(trace, event);
            for opening in &self.openings[openings as usize] {
                if let Opening::Send { queue, offer } = *opening {
                    offered.extend((offer != taken).then_some((queue as usize, event, offer)));
                }
            }
            let is_plain_send = offers.len() == 1 && offers[0].kind == Kind::Send;
            let is_receive = row.kind() == Kind::Receive || sources(trace, event).next().is_some();
            if !has_ended || !(is_receive || is_plain_send) {
                waits.push(Wait { event, position: row.position, rank: 0, openings, has_ended });
            }
        }
        self
    }

    fn items(
        &mut self,
        openings_of_messages: &[Option<u32>],
        waits: &mut Vec<Wait>,
        offered: &mut Vec<(usize, EventId, Option<usize>)>,
    ) -> Lists<Item> {
        let trace = self.trace;
        let (mut items, mut matching) = (Vec::with_capacity(trace.messages().len()), Vec::new());
        for (message, openings) in trace.messages().iter().zip(openings_of_messages) {
            let (Some(send), Some(queue)) = (message.send, self.queue_of(message)) else { continue };
            let Queue { capacity, receivers, filters, .. } = &self.queues[queue as usize];
            if (*capacity, *receivers) == (Some(0), Receivers::Several) {
                offered.push((queue as usize, send, None));
                if trace.offers(send).len() <= 1 {
                    let openings = self.plain_send(send, message.channel, queue);
                    waits.push(Wait {
                        event: send,
                        position: trace.row(send).position,
                        rank: 0,
                        openings,
                        has_ended: true,
                    });
                }
                continue;
            }
            matching.clear();
            filters.matching(trace, send, message.receive, &mut matching);
            let own =
                openings.and_then(|openings| self.narrowest(&self.openings[openings as usize], &matching));
            let taken_at = message.receive.map_or(u32::MAX, |receive| trace.row(receive).position);
            let item =
                |class| Item { send, receive: message.receive, taken_at, shows_order: own == Some(class) };
            items.extend(matching.iter().map(|class| (*class, item(*class))));
        }
        let mut items =
            Lists::new(self.classes.len(), items.iter().map(|(class, item)| (*class as usize, *item)));
        items.sort_each_by_key(|item| item.taken_at);
        items
    }

    /// Of the receive's own classes that hold the message, the one within all the others.
    #[inline]
    fn narrowest(&self, openings: &[Opening], matching: &[u32]) -> Option<u32> {
        let is_own = |wanted: &u32| {
            openings
                .iter()
                .any(|opening| matches!(opening, Opening::Receive { class, .. } if class == wanted))
        };
        let own = || matching.iter().copied().filter(is_own);
        let filter = |class: u32| &self.classes[class as usize].filter;
        own().find(|class| own().all(|other| other == *class || filter(*class).is_within(filter(other))))
    }

    #[inline]
    fn queue_of(&mut self, message: &Message) -> Option<u32> {
        let (trace, name) = (self.trace, self.trace.channel(message.channel).name);
        let addressee = match message.receive {
            _ if !self.is_addressed[message.channel.index()] => None,
            Some(receive) => Some(trace.process_symbol(trace.row(receive).process)),
            None => Some(trace.row(message.send?).peer?),
        };
        (name != ChannelName::Unknown).then(|| self.queue(name, addressee))
    }

    /// `addressee` counts only where the channel's messages have one.
    fn queue(&mut self, name: ChannelName, addressee: Option<Symbol>) -> u32 {
        let is_addressed =
            || self.trace.find_channel(name).is_some_and(|channel| self.is_addressed[channel.index()]);
        let key = (name, addressee.filter(|_| is_addressed()));
        *self.queue_numbers.entry(key).or_insert_with(|| {
            let channel = self.trace.find_channel(name);
            let stated = channel.map(|channel| self.trace.channel(channel));
            let capacity = stated.and_then(|channel| channel.capacity);
            let delivery = stated.and_then(|channel| channel.delivery).unwrap_or(self.delivery);
            let (receivers, filters) = (Receivers::None, Filters::default());
            self.queues.push(Queue { name, channel, capacity, delivery, receivers, filters });
            self.queues.len() as u32 - 1
        })
    }

    fn receive(
        &mut self,
        process: ProcessId,
        name: ChannelName,
        filter: Filter,
        first: Option<usize>,
    ) -> Opening {
        let number = self.queue(name, Some(self.trace.process_symbol(process)));
        let queue = &mut self.queues[number as usize];
        let is_alone =
            self.has_inboxes && [Receivers::None, Receivers::One(process)].contains(&queue.receivers);
        queue.receivers = if is_alone { Receivers::One(process) } else { Receivers::Several };
        let class = queue.filters.add(&filter, self.classes.len() as u32);
        if class as usize == self.classes.len() {
            self.classes.push(Class { queue: number, filter });
        }
        Opening::Receive { class, first }
    }

    #[inline]
    fn openings_of(&mut self, event: EventId, taken: Option<ChannelId>) -> u32 {
        let (process, offers) = (self.trace.row(event).process, self.trace.offers(event));
        let key = (process, taken, if offers.is_empty() { 0 } else { offers.as_ptr().addr() });
        self.opening_numbers.get(&key).copied().unwrap_or_else(|| {
            let list = self.list(process, offers, taken.map(|channel| self.trace.channel(channel).name));
            self.openings.push(list);
            *self.opening_numbers.entry(key).or_insert(self.openings.len() as u32 - 1)
        })
    }

    fn plain_send(&mut self, send: EventId, channel: ChannelId, queue: u32) -> u32 {
        *self.opening_numbers.entry((self.trace.row(send).process, Some(channel), usize::MAX)).or_insert_with(
            || {
                self.openings.push(vec![Opening::Send { queue, offer: None }]);
                self.openings.len() as u32 - 1
            },
        )
    }

    fn list(&mut self, process: ProcessId, offers: &[Offer], taken: Option<ChannelName>) -> Vec<Opening> {
        let own = self.trace.process_symbol(process);
        let (mut list, mut implied) = (Vec::new(), taken);
        for (index, offer) in offers.iter().enumerate() {
            let named = offer.channel.map(ChannelName::Named);
            match offer.kind {
                Kind::Receive | Kind::Accept => {
                    let name = match offer.kind {
                        Kind::Accept => ChannelName::Calls(own),
                        _ => named.unwrap_or(ChannelName::Mailbox(own)),
                    };
                    implied.take_if(|taken| *taken == name);
                    let is_queued = |channel| self.trace.channel(channel).capacity != Some(0);
                    let first =
                        (offer.first && self.trace.find_channel(name).is_none_or(is_queued)).then_some(index);
                    let filter = if first.is_some() { Filter::default() } else { Filter::of(offer) };
                    list.push(self.receive(process, name, filter, first));
                }
                Kind::Send => {
                    let name = named.or(offer.peer.map(ChannelName::Mailbox)).unwrap_or(ChannelName::Unknown);
                    list.push(Opening::Send { queue: self.queue(name, offer.peer), offer: Some(index) });
                }
                Kind::Timer => list.push(Opening::Timer { offer: index }),
                _ => {}
            }
        }
        list.extend(implied.map(|name| self.receive(process, name, Filter::default(), None)));
        list
    }
}
