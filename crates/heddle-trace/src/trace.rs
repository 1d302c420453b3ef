//! A run as a partial order: its events, and what links them.

use std::ops::Deref;

use crate::clock::Graph;
use crate::link::{self, Links};
use crate::{
    Channel, ChannelId, ChannelName, Detail, Error, EventId, Events, Kind, Offer, ProcessId, Symbol,
};

pub struct Trace {
    events: Events,
    links: Links,
    is_growing: bool,
    is_declared_complete: bool,
}

/// A reason, other than the order of its process, that an event came after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cause {
    pub event: EventId,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    Message,
    /// From a send to its receive, which are simultaneous.
    Rendezvous,
    /// From a receive to the send that needed its room in a bounded channel.
    Capacity,
    Spawn,
    Join,
    /// From one step of a call to the next.
    Call,
    /// Stated by the `after` field.
    After,
}

/// One delivery, or one end that lacks the other. The steps of a call that pass from one process to
/// another are messages too, and so is an `after` from one site to another between spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub send: Option<EventId>,
    pub receive: Option<EventId>,
    pub channel: ChannelId,
}

/// Something odd about a message, which is no reason to refuse the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// `by` is the addressee, where the send names one.
    NeverReceived {
        send: EventId,
        by: Option<Symbol>,
    },
    NeverSent {
        receive: EventId,
    },
    ReceivedTwice {
        send: EventId,
        first: EventId,
        again: EventId,
    },
    /// A process took a message that was addressed to others.
    NotAddressed {
        send: EventId,
        receive: EventId,
    },
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Message => "message",
            Self::Rendezvous => "rendezvous",
            Self::Capacity => "capacity",
            Self::Spawn => "spawn",
            Self::Join => "join",
            Self::Call => "call",
            Self::After => "after",
        }
    }
}

impl Deref for Trace {
    type Target = Events;

    fn deref(&self) -> &Events {
        &self.events
    }
}

impl Trace {
    pub fn new(mut events: Events) -> Result<Self, Error> {
        let links = link::link(&mut events, false)?;
        Ok(Self { events, links, is_growing: false, is_declared_complete: false })
    }

    /// The part of a run that is known so far. An event is held back, with all that follows it,
    /// until its causes have arrived. It stays in [`Events::rows`], but nothing here names it.
    pub fn growing(mut events: Events) -> Result<Self, Error> {
        let links = link::link(&mut events, true)?;
        Ok(Self { events, links, is_growing: true, is_declared_complete: false })
    }

    pub fn into_events(self) -> Events {
        self.events
    }

    pub fn is_growing(&self) -> bool {
        self.is_growing
    }

    /// Takes the user's word that the run is over.
    pub fn declare_complete(&mut self) {
        self.is_declared_complete = true;
    }

    /// How a model's run ends, such as `deadlock`.
    pub fn ending(&self) -> Option<&str> {
        self.origin.get("ending")?["kind"].as_str()
    }

    /// Whether the run is known to be over, so that what has not happened never will.
    pub fn is_complete(&self) -> bool {
        let steps = self.origin.get("steps").and_then(|steps| steps.as_u64());
        let last_step = || self.last_events().filter_map(|event| self.field::<u64>(event, "step")).max();
        let has_stopped = matches!(self.ending(), Some("finished" | "deadlock" | "standstill"))
            && steps.is_none_or(|steps| last_step().unwrap_or(0) >= steps);
        let is_said = has_stopped || self.origin.get("complete") == Some(&true.into());
        let all_exited = || {
            let spawned =
                self.rows().filter(|(_, row)| row.kind() == Kind::Spawn).filter_map(|(_, row)| row.peer);
            !self.is_empty()
                && self.last_events().all(|event| self.row(event).kind() == Kind::Exit)
                && spawned.into_iter().all(|child| self.process_named(child).is_some())
        };
        !self.is_growing && (self.is_declared_complete || (self.torn.is_empty() && (is_said || all_exited())))
    }

    fn last_events(&self) -> impl Iterator<Item = EventId> {
        self.links.by_process.iter().filter_map(|events| events.last().copied())
    }

    /// All the events, each after its causes. The send of a rendezvous is just before its receive.
    pub fn order(&self) -> &[EventId] {
        &self.links.order
    }

    #[inline]
    pub fn events_of(&self, process: ProcessId) -> &[EventId] {
        self.links.by_process.get(process.index())
    }

    /// The event before this one in its process.
    #[inline]
    pub fn previous(&self, event: EventId) -> Option<EventId> {
        let row = self.row(event);
        Some(self.events_of(row.process)[(row.position as usize).checked_sub(1)?])
    }

    #[inline]
    pub fn next(&self, event: EventId) -> Option<EventId> {
        let row = self.row(event);
        self.events_of(row.process).get(row.position as usize + 1).copied()
    }

    /// The direct causes, other than [`Self::previous`].
    #[inline]
    pub fn causes(&self, event: EventId) -> &[Cause] {
        self.links.causes.get(event.index())
    }

    pub(crate) fn graph(&self) -> Graph<'_> {
        (&self.links.causes, &self.links.order)
    }

    pub(crate) fn links(&self) -> &Links {
        &self.links
    }

    /// The other half of a rendezvous.
    #[inline]
    pub fn simultaneous(&self, event: EventId) -> Option<EventId> {
        self.links.simultaneous.get(event.index()).copied().flatten()
    }

    /// Of a receive that takes several messages at once, the first.
    #[inline]
    pub fn send_of(&self, receive: EventId) -> Option<EventId> {
        let is_message = |cause: &&Cause| matches!(cause.reason, Reason::Message | Reason::Rendezvous);
        self.causes(receive).iter().find(is_message).map(|cause| cause.event)
    }

    pub fn messages(&self) -> &[Message] {
        &self.links.messages
    }

    pub fn channels(&self) -> &[Channel] {
        &self.links.channels.all
    }

    pub fn channel(&self, channel: ChannelId) -> &Channel {
        &self.channels()[channel.index()]
    }

    /// None if no message and no declaration names it.
    pub fn find_channel(&self, name: ChannelName) -> Option<ChannelId> {
        self.links.channels.find(name)
    }

    /// The steps of each call, in the order of their kinds and then as they were read.
    pub fn calls(&self) -> impl Iterator<Item = &[EventId]> + Clone {
        self.links.calls.iter().filter(|steps| !steps.is_empty())
    }

    /// What the process offered at this event, or at the `wait` that it ends. None if the trace does not say.
    #[inline]
    pub fn stated_offers(&self, event: EventId) -> Option<&[Offer]> {
        self.links.offers.at(&self.events, &self.links.by_process, event)
    }

    pub fn offers(&self, event: EventId) -> &[Offer] {
        self.stated_offers(event).unwrap_or_default()
    }

    pub fn has_offers(&self) -> bool {
        !self.links.offers.numbers.is_empty()
    }

    /// Whether some offer matches on `data`, which was not kept.
    pub fn lacks_data(&self) -> bool {
        self.detail() != Detail::All
            && self.links.offers.lists.iter().flatten().any(|offer| offer.data.is_some())
    }

    /// Whether the send names its `receivers`.
    pub fn is_multicast(&self, send: EventId) -> bool {
        self.links.multicasts.contains_key(&send)
    }

    pub fn findings(&self) -> &[Finding] {
        &self.links.findings
    }

    /// The receives whose sends are not in the trace, and so may have any event in their past.
    pub fn orphans(&self) -> impl Iterator<Item = EventId> {
        self.findings().iter().filter_map(|finding| match finding {
            Finding::NeverSent { receive } => Some(*receive),
            _ => None,
        })
    }

    /// How many sends and receives have no `id`, and so order nothing.
    pub fn unpaired(&self) -> usize {
        self.links.unpaired
    }
}
