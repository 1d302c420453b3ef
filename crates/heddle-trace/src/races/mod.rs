//! The candidate set of each wait: everything that it could have taken, given its own past and the
//! choices that the other events made. A wait with two or more is a race. These are the race sets
//! of Lei and Carver, "Reachability testing of concurrent programs" (IEEE TSE 2006), extended to
//! selects that send, to bounded channels, and to channels with several receivers.
//!
//! Most channels have one receiver, and there a message is a candidate over one stretch of that
//! process's waits ([`inbox`]). The rest is listed from [`lanes`] and tested by [`reach`].

mod filters;
mod inbox;
mod lanes;
mod minima;
mod orders;
mod predecessors;
mod reach;
mod search;
mod waits;

use std::ops::ControlFlow;

use rayon::prelude::*;

use crate::{ChannelName, Delivery, EventId, Kind, Offer, Trace};
use filters::Filter;
use inbox::Inboxes;
use lanes::Lanes;
use orders::{Contested, Orders};
use reach::{Goal, Reach};
use waits::{Opening, Receivers, Wait, Waits};

pub struct Races<'a> {
    trace: &'a Trace,
    waits: Waits,
    inboxes: Inboxes,
    /// None if the stretches of the inboxes are the whole answer.
    general: Option<(Lanes, Reach<'a>)>,
    reordering: Vec<Reordering>,
}

/// One way in which a wait could have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub choice: Choice,
    /// It is what the wait did take.
    pub is_taken: bool,
    /// False if it hangs on a search for room in bounded channels which ran out of its budget.
    pub is_certain: bool,
}

/// An offer is a place in [`Trace::offers`] of its event, or None for what that event did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice {
    /// To receive from this event.
    From { send: EventId, offer: Option<usize> },
    /// To hand over, by one of the wait's own offers, to this event.
    To { receive: EventId, offer: Option<usize> },
    /// An offer of the wait's own that needs no partner: a timer, or a send with room in its channel.
    Alone { offer: Option<usize> },
}

/// A channel on which the run itself shows that messages overtake each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reordering {
    pub channel: ChannelName,
    /// The order that is assumed instead.
    pub delivery: Delivery,
}

impl<'a> Races<'a> {
    /// `delivery` is for the channels that do not state their own.
    ///
    /// # Panics
    /// If the trace [lacks data](Trace::lacks_data).
    pub fn new(trace: &'a Trace, delivery: Delivery) -> Self {
        Self::build(trace, delivery, true)
    }

    /// The same answers by the general method alone, as a reference for the fast one.
    pub fn without_shortcuts(trace: &'a Trace, delivery: Delivery) -> Self {
        Self::build(trace, delivery, false)
    }

    fn build(trace: &'a Trace, delivery: Delivery, has_inboxes: bool) -> Self {
        assert!(!trace.lacks_data(), "offers that match on data need `Detail::All`");
        let mut waits = Waits::new(trace, delivery, has_inboxes);
        let assumed: Vec<Delivery> = waits.queues.iter().map(|queue| queue.delivery).collect();
        let contested = Contested::new(trace);
        let inboxes = Inboxes::new(trace, &mut waits, &contested);
        let general = (waits.needs_order() || !contested.is_empty()).then(|| {
            let orders = Orders::new(trace, &mut waits, &contested);
            (Lanes::new(trace, &waits, &orders), Reach::new(trace, orders, waits.all.len()))
        });
        let changed = waits.queues.iter().zip(assumed).filter(|(queue, assumed)| queue.delivery != *assumed);
        let mut reordering: Vec<Reordering> =
            changed.map(|(queue, _)| Reordering { channel: queue.name, delivery: queue.delivery }).collect();
        reordering.sort_by_key(|each| (each.channel, each.delivery == Delivery::Sender));
        reordering.dedup_by_key(|each| each.channel);
        Self { trace, waits, inboxes, general, reordering }
    }

    /// The events that chose, or could have: receives, selects, arrivals of calls, and waits that
    /// never ended. A wait that did end is known by the event that ended it.
    pub fn waits(&self) -> impl ExactSizeIterator<Item = EventId> {
        self.waits.all.iter().map(|wait| wait.event)
    }

    /// The waits with more than one candidate, as they were read.
    pub fn racing(&self) -> Vec<EventId> {
        let is_race = |wait: &&Wait| {
            // A wait that never ended took nothing, and needs two others.
            let mut first = None;
            let mut differs =
                |other: Candidate| wait.has_ended || *first.get_or_insert(other.choice) != other.choice;
            self.others(wait, &mut |other| {
                if differs(other) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
            .is_break()
        };
        self.waits.all.par_iter().with_min_len(1 << 12).filter(is_race).map(|wait| wait.event).collect()
    }

    /// What was taken comes first, and then at most `most` others. None if the event is no wait.
    pub fn candidates(&self, event: EventId, most: usize) -> Option<Vec<Candidate>> {
        let wait = self.find(event)?;
        let mut others = std::collections::BTreeSet::new();
        let _ = self.others(wait, &mut |other| {
            others.insert(other);
            if others.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let taken =
            self.taken(wait).into_iter().map(|choice| Candidate { choice, is_taken: true, is_certain: true });
        Some(taken.chain(others).collect())
    }

    /// The event by which the wait at `event` is known, if there is one.
    pub fn wait_at(&self, event: EventId) -> Option<EventId> {
        self.find(event).map(|wait| wait.event)
    }

    fn find(&self, event: EventId) -> Option<&Wait> {
        let find = |event: EventId| self.waits.all.binary_search_by_key(&event, |wait| wait.event).ok();
        let ending = || self.trace.next(event).filter(|_| self.trace.row(event).kind() == Kind::Wait);
        Some(&self.waits.all[find(event).or_else(|| find(ending()?))?])
    }

    pub fn reordering(&self) -> &[Reordering] {
        &self.reordering
    }

    fn taken(&self, wait: &Wait) -> Vec<Choice> {
        let (trace, event) = (self.trace, wait.event);
        let sends: Vec<Choice> =
            waits::sources(trace, event).map(|send| Choice::From { send, offer: None }).collect();
        match trace.simultaneous(event) {
            _ if !sends.is_empty() || !wait.has_ended => sends,
            Some(receive) => vec![Choice::To { receive, offer: None }],
            None => vec![Choice::Alone { offer: None }],
        }
    }

    /// Visits the candidates that were not taken. One may come twice.
    #[inline]
    fn others(&self, wait: &Wait, visit: &mut dyn FnMut(Candidate) -> ControlFlow<()>) -> ControlFlow<()> {
        let trace = self.trace;
        let mut offer_if = |choice: Choice, goal: &dyn Fn() -> Option<Goal>| {
            let verdict = match &self.general {
                None => Some(true),
                Some((_, reach)) => goal().map_or(Some(false), |goal| reach.is_reachable(wait.event, &goal)),
            };
            match verdict {
                Some(false) => ControlFlow::Continue(()),
                _ => visit(Candidate { choice, is_taken: false, is_certain: verdict.is_some() }),
            }
        };
        for &opening in self.waits.openings(wait) {
            match opening {
                Opening::Timer { offer } if wait.has_ended && trace.row(wait.event).kind() == Kind::Timer => {
                    let fired = trace.row(wait.event).message_type;
                    let is_other =
                        |each: &Offer| each.message_type.zip(fired).is_some_and(|(one, other)| one != other);
                    if is_other(&trace.offers(wait.event)[offer]) {
                        offer_if(Choice::Alone { offer: Some(offer) }, &|| Some(Goal::default()))?;
                    }
                }
                Opening::Timer { offer } => {
                    offer_if(Choice::Alone { offer: Some(offer) }, &|| Some(Goal::default()))?
                }
                Opening::Send { queue, offer } => self.sends(wait, queue as usize, offer, &mut offer_if)?,
                Opening::Receive { class, first: None } => {
                    self.receives(wait, class as usize, &mut offer_if)?
                }
                Opening::Receive { class, first: Some(own) } => {
                    let own = &trace.offers(wait.event)[own];
                    let fits = |choice| match choice {
                        Choice::From { send, offer: None } => own.accepts(trace, send),
                        Choice::From { send, offer } => {
                            Filter::of(own).admits(trace, send, offer, wait.event)
                        }
                        Choice::To { .. } | Choice::Alone { .. } => false,
                    };
                    self.receives(wait, class as usize, &mut |choice, goal: &dyn Fn() -> Option<Goal>| {
                        if fits(choice) { offer_if(choice, goal) } else { ControlFlow::Continue(()) }
                    })?
                }
            }
        }
        ControlFlow::Continue(())
    }

    #[inline]
    fn receives(&self, wait: &Wait, class: usize, offer_if: &mut impl Sink) -> ControlFlow<()> {
        let (trace, waits) = (self.trace, &self.waits);
        let queue = &waits.queues[waits.classes[class].queue as usize];
        let is_other = |send: EventId| waits::sources(trace, wait.event).all(|taken| taken != send);
        if let Receivers::One(_) = queue.receivers {
            for item in self.inboxes.candidates(waits, class, wait).filter(|item| is_other(item.send)) {
                let goal = || match queue.capacity {
                    Some(0) => Some(Goal::arrival(trace, item.send)),
                    _ => Some(Goal::message(item, Vec::new())),
                };
                offer_if(Choice::From { send: item.send, offer: None }, &goal)?;
            }
        }
        let Some((lanes, reach)) = &self.general else { return ControlFlow::Continue(()) };
        let (orders, past) = (reach.orders(), reach.past(wait.event));
        let blockers = |send: EventId| {
            lanes.blockers(orders, class, send, waits.predecessors.of(wait.event, class), queue.delivery)
        };
        if queue.receivers == Receivers::Several {
            for item in lanes.messages(&past, class, queue.delivery).filter(|item| is_other(item.send)) {
                offer_if(Choice::From { send: item.send, offer: None }, &|| {
                    Some(Goal::message(item, blockers(item.send)?))
                })?;
            }
        }
        let filter = &waits.classes[class].filter;
        for (send, offer) in lanes.senders(&past, waits.classes[class].queue as usize) {
            if filter.admits(trace, send, offer, wait.event) && (offer.is_some() || is_other(send)) {
                offer_if(Choice::From { send, offer }, &|| match queue.capacity {
                    Some(0) => Some(Goal::arrival(trace, send)),
                    _ => Some(Goal::arrival(trace, send).with_room(queue.bounded()).after(blockers(send)?)),
                })?;
            }
        }
        ControlFlow::Continue(())
    }

    fn sends(
        &self,
        wait: &Wait,
        queue: usize,
        offer: Option<usize>,
        offer_if: &mut impl Sink,
    ) -> ControlFlow<()> {
        let trace = self.trace;
        let offer = offer.filter(|offer| Some(*offer) != waits::taken_send(trace, wait.event));
        let (Some((lanes, reach)), Some(0)) = (&self.general, self.waits.queues[queue].capacity) else {
            let goal = || Some(Goal::default().with_room(self.waits.queues[queue].bounded()));
            return offer.map_or(ControlFlow::Continue(()), |_| offer_if(Choice::Alone { offer }, &goal));
        };
        let past = reach.past(wait.event);
        for (receive, class) in lanes.receivers(&past, queue) {
            let is_taken = offer.is_none() && trace.simultaneous(wait.event) == Some(receive);
            if !is_taken && self.waits.classes[class].filter.admits(trace, wait.event, offer, receive) {
                offer_if(Choice::To { receive, offer }, &|| Some(Goal::arrival(trace, receive)))?;
            }
        }
        ControlFlow::Continue(())
    }
}

/// Takes a choice, with what must be reachable for it to be a candidate. None can never be.
trait Sink: FnMut(Choice, &dyn Fn() -> Option<Goal>) -> ControlFlow<()> {}

impl<F: FnMut(Choice, &dyn Fn() -> Option<Goal>) -> ControlFlow<()>> Sink for F {}
