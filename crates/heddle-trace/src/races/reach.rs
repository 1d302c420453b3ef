//! Decides whether the other processes can get a partner ready while a wait has not yet chosen.

use super::orders::Orders;
use super::search::{Buffers, Search};
use super::waits::{self, Item, approach};
use crate::{ChannelId, EventId, ProcessId, Trace};

/// The steps that all searches of a trace may take together, and the least that one may.
const SHARED_STEPS: usize = 20_000_000;
const LEAST_STEPS: usize = 200;

pub struct Reach<'a> {
    orders: Orders<'a>,
    buffers: Buffers,
    budget: usize,
}

/// What must be so for a choice to be open.
#[derive(Default)]
pub struct Goal {
    /// These have happened.
    pub needs: Vec<EventId>,
    /// This has not, since it would use the partner up.
    pub forbidden: Option<EventId>,
    /// This channel is not full.
    pub room: Option<ChannelId>,
    /// The one of `needs` that is the partner's send.
    send: Option<EventId>,
}

/// All that happened before a wait.
pub struct Past<'a> {
    pub orders: &'a Orders<'a>,
    pub wait: EventId,
    roots: Vec<EventId>,
}

impl Goal {
    /// A process stands at `event`, and has not yet chosen there.
    pub fn arrival(trace: &Trace, event: EventId) -> Self {
        Self { needs: approach(trace, event).collect(), forbidden: Some(event), ..Self::default() }
    }

    /// The message is in its channel, and `blockers` have taken those ahead of it.
    pub fn message(item: &Item, blockers: Vec<EventId>) -> Self {
        Self { needs: vec![item.send], forbidden: item.receive, room: None, send: Some(item.send) }
            .after(blockers)
    }

    pub fn with_room(self, room: Option<ChannelId>) -> Self {
        Self { room, ..self }
    }

    pub fn after(mut self, events: Vec<EventId>) -> Self {
        self.needs.extend(events);
        self
    }
}

impl Past<'_> {
    pub fn holds(&self, event: EventId) -> bool {
        self.roots.iter().any(|root| self.orders.recorded().precedes(event, *root))
    }

    /// How many of its events the process had done.
    pub fn position(&self, process: ProcessId) -> u32 {
        self.roots.iter().map(|root| self.orders.recorded().seen(*root, process)).max().unwrap_or(0)
    }

    /// Whether the event cannot happen until the wait has chosen as it did.
    pub fn is_undone(&self, event: EventId) -> bool {
        self.orders.needed().precedes(self.wait, event)
    }

    /// Whether its process cannot even get to the event until then.
    pub fn is_out_of_reach(&self, event: EventId) -> bool {
        event == self.wait || approach(self.orders.trace, event).any(|need| self.is_undone(need))
    }
}

impl<'a> Reach<'a> {
    pub fn new(trace: &Trace, orders: Orders<'a>, waits: usize) -> Self {
        Self { orders, buffers: Buffers::new(trace), budget: (SHARED_STEPS / waits.max(1)).max(LEAST_STEPS) }
    }

    pub fn orders(&self) -> &Orders<'a> {
        &self.orders
    }

    pub fn past(&self, wait: EventId) -> Past<'_> {
        Past { orders: &self.orders, wait, roots: approach(self.orders.trace, wait).collect() }
    }

    /// None if the search ran out of its budget.
    pub fn is_reachable(&self, wait: EventId, goal: &Goal) -> Option<bool> {
        let (trace, past) = (self.orders.trace, self.past(wait));
        let forbidden = || goal.forbidden.into_iter().chain([wait]);
        let is_lost =
            |event: &EventId| forbidden().any(|forbidden| self.orders.needed().precedes(forbidden, *event));
        if goal.forbidden.is_some_and(|event| past.holds(event)) || goal.needs.iter().any(is_lost) {
            return Some(false);
        }
        // Such an event can happen, with all its past, just as it did.
        let is_free = |event: &EventId| {
            !forbidden().any(|forbidden| self.orders.recorded().precedes(forbidden, *event))
        };
        if goal.room.is_none() && goal.needs.iter().all(is_free) {
            return Some(true);
        }
        let mut start: Vec<EventId> =
            goal.needs.iter().copied().filter(|need| Some(*need) != goal.send).collect();
        start.extend(goal.send.into_iter().flat_map(|send| approach(trace, send)));
        // The partner can go first into the place that the wait's own message took.
        let room = goal.room.or_else(|| self.buffers.channel_of(goal.send?));
        let own = waits::sources(trace, wait)
            .next()
            .filter(|own| room.is_some() && self.buffers.channel_of(*own) == room);
        let leaves_out = |own: EventId| {
            !past.holds(own) && !start.iter().any(|event| self.orders.recorded().precedes(own, *event))
        };
        if start.iter().all(is_free) && own.is_some_and(|own| is_free(&own) && leaves_out(own)) {
            return Some(true);
        }
        start.retain(is_free);
        let mut search = Search { buffers: &self.buffers, past: &past, goal, budget: self.budget };
        // Starting further on finds most ways at once, but only the wait's own past rules all out.
        if !start.is_empty() && search.run(&start)? {
            return Some(true);
        }
        search.run(&[])
    }
}
