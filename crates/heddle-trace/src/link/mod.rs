//! Finds the edges of the causal order, and one sequence that respects them.

mod calls;
mod capacity;
mod lifetimes;
mod messages;
pub mod sort;
mod sources;
mod stated;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::channel::Channels;
use crate::index::Lists;
use crate::offer::Offers;
use crate::{Cause, ChannelName, Error, EventId, Events, Finding, Kind, Message, Reason, Symbol};

pub(crate) struct Links {
    pub by_process: Lists<EventId>,
    pub causes: Lists<Cause>,
    /// Empty if the trace has no rendezvous.
    pub simultaneous: Vec<Option<EventId>>,
    pub order: Vec<EventId>,
    pub messages: Vec<Message>,
    pub channels: Channels,
    pub calls: Lists<EventId>,
    pub offers: Offers,
    pub multicasts: FxHashMap<EventId, Vec<Symbol>>,
    pub findings: Vec<Finding>,
    pub unpaired: usize,
}

/// The links so far.
struct Linker<'a> {
    events: &'a Events,
    by_process: &'a Lists<EventId>,
    stated: &'a stated::Stated,
    offers: &'a Offers,
    channels: Channels,
    edges: Vec<(EventId, Cause)>,
    simultaneous: Vec<Option<EventId>>,
    messages: Vec<Message>,
    findings: Vec<Finding>,
    /// Events with a cause that is not in the trace, or not yet.
    early: Vec<EventId>,
    unpaired: usize,
    is_growing: bool,
}

pub(crate) fn link(events: &mut Events, is_growing: bool) -> Result<Links, Error> {
    let (stated, offers, channels) = stated::read(events)?;
    let events = &*events;
    let by_process =
        Lists::new(events.processes().len(), events.rows().map(|(event, row)| (row.process.index(), event)));
    let (edges, simultaneous, messages, findings, early) = Default::default();
    let mut linker = Linker {
        events,
        by_process: &by_process,
        stated: &stated,
        offers: &offers,
        channels,
        edges,
        simultaneous,
        messages,
        findings,
        early,
        unpaired: 0,
        is_growing,
    };
    let mut kinds = 0u64;
    events.rows().for_each(|(_, row)| kinds |= 1 << row.kind() as u32);
    let has = |wanted: &dyn Fn(Kind) -> bool| {
        Kind::KNOWN.iter().any(|kind| wanted(*kind) && kinds >> *kind as u32 & 1 == 1)
    };
    linker.link_after()?;
    linker.link_messages()?;
    linker.link_capacities();
    if has(&|kind| matches!(kind, Kind::Spawn | Kind::Join)) {
        linker.link_lifetimes();
    }
    let calls = if has(&Kind::is_call_step) { linker.link_calls() } else { Lists::new(0, [].into_iter()) };

    let Linker { channels, edges, simultaneous, messages, findings, early, unpaired, .. } = linker;
    let causes = Lists::new(events.len(), edges.iter().map(|(event, cause)| (event.index(), *cause)));
    drop(edges);
    let order = Vec::new();
    let mut links = Links {
        by_process,
        causes,
        simultaneous,
        order,
        messages,
        channels,
        calls,
        offers,
        multicasts: stated.multicasts,
        findings,
        unpaired,
    };
    let early = if is_growing { &early[..] } else { &[] };
    links.order = match sort::sort(events, &links, &links.causes, early) {
        // While another receiver's lines are on their way, a bounded channel's receives are numbered too low.
        Err(_) if is_growing => {
            let needs_room = |event: &EventId| {
                links.causes.get(event.index()).iter().any(|cause| cause.reason == Reason::Capacity)
            };
            let held: Vec<EventId> = events
                .rows()
                .map(|(event, _)| event)
                .filter(needs_room)
                .chain(early.iter().copied())
                .collect();
            sort::sort(events, &links, &links.causes, &held)?
        }
        order => order?,
    };
    if links.order.len() < events.len() {
        links.keep_sorted(events.len());
    }
    Ok(links)
}

impl Linker<'_> {
    #[inline]
    fn add_edge(&mut self, cause: EventId, event: EventId, reason: Reason) {
        self.edges.push((event, Cause { event: cause, reason }));
    }

    #[inline]
    fn add_message(&mut self, send: Option<EventId>, receive: Option<EventId>, channel: ChannelName) {
        self.messages.push(Message { send, receive, channel: self.channels.add(channel) });
    }
}

impl Links {
    /// Forgets the events that were held back. A message for one of them is still on its way.
    fn keep_sorted(&mut self, count: usize) {
        let mut sorted = FixedBitSet::with_capacity(count);
        sorted.extend(self.order.iter().map(|event| event.index()));
        let is_sorted = |event: EventId| sorted[event.index()];
        self.by_process = self.by_process.filtered(is_sorted);
        self.calls = self.calls.filtered(is_sorted);
        self.messages.retain_mut(|message| {
            message.receive = message.receive.filter(|receive| is_sorted(*receive));
            message.send.is_some_and(is_sorted)
        });
        self.findings.retain(|finding| match *finding {
            Finding::NeverReceived { send, .. } => is_sorted(send),
            Finding::NeverSent { .. } => false,
            Finding::ReceivedTwice { first, again, .. } => is_sorted(first) && is_sorted(again),
            Finding::NotAddressed { receive, .. } => is_sorted(receive),
        });
    }
}
