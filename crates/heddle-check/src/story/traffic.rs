//! What a trace tells beyond the steps, for the analyses of traces: each channel's capacity and order, what else a
//! send or receive offered, and what each process waits for at the end.

use std::sync::Arc;

use heddle_model::{Exchange, StepId, Transition};

use super::cursor::mover;
use super::waits::Wait;
use super::walk::Walk;
use super::{Event, Step, Value};
use crate::Choice;

#[derive(Clone, Debug, Default)]
pub(super) struct Traffic {
    /// One for each send and each receive of the story, in order.
    pub operations: Vec<Operation>,
    /// Missing if the last state does not tell who is blocked.
    pub waits: Option<Vec<Wait>>,
}

#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub capacity: u32,
    /// A sorted send, whose message may get ahead of earlier ones.
    pub may_overtake: bool,
    /// Empty where the operation was the only one, and would have taken any message.
    pub offers: Box<[ChannelOffer]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ChannelOffer {
    pub sends: bool,
    pub channel: Arc<str>,
    pub capacity: u32,
    /// The values that it sends, or those that a message must have.
    pub fields: Vec<Option<Value>>,
    /// A receive that blocks unless the oldest of several messages is the one that matches.
    pub first: bool,
}

impl Traffic {
    /// `walk` has just made `choice`, which `step` tells.
    pub fn note(&mut self, walk: &Walk, choice: Choice, step: &Step) {
        let mut channels = walk.used_channels.iter();
        for (id, action) in [choice.step].into_iter().chain(choice.partner).zip(step.actions()) {
            let communicates = |event: &&Event| matches!(event, Event::Send(_) | Event::Receive { .. });
            for (_, channel) in action.events.iter().filter(communicates).zip(&mut channels) {
                let capacity = walk.narrator.model.channels[*channel].capacity;
                let may_overtake = capacity > 1 && Self::sorts(walk, id);
                let operation = Operation { capacity, may_overtake, offers: Self::offers_beside(walk, id) };
                self.operations.push(operation);
            }
        }
    }

    fn sorts(walk: &Walk, taken: StepId) -> bool {
        let location = walk.narrator.location(&walk.before, mover(walk.narrator.model, taken));
        let own = location.transitions.iter().filter(|each| each.steps[0] == taken);
        own.filter_map(|each| each.exchange.as_deref()).any(|exchange| exchange.sends && exchange.searches)
    }

    /// The offers among which `taken` was chosen. One that yields to another, as in a `d_step` or before an
    /// `unless`, was not a free choice, and is left out.
    fn offers_beside(walk: &Walk, taken: StepId) -> Box<[ChannelOffer]> {
        let location = walk.narrator.location(&walk.before, mover(walk.narrator.model, taken));
        let is_taken = |transition: &Transition| transition.steps[0] == taken;
        let rank = location.transitions.iter().find(|each| is_taken(each)).map_or(0, |each| each.rank);
        let free = |each: &&Transition| is_taken(each) || each.rank <= rank && each.yields_from.is_none();
        let exchanges = || {
            location
                .transitions
                .iter()
                .filter(free)
                .filter_map(|each| Some((each, each.exchange.as_deref()?)))
        };
        let selective = |exchange: &Exchange| !exchange.sends && exchange.fields.iter().any(Option::is_some);
        if exchanges().all(|(transition, exchange)| is_taken(transition) && !selective(exchange)) {
            return Box::default();
        }
        let mut offers = Vec::new();
        for (transition, exchange) in exchanges() {
            let Some((_, offer)) = Self::offer(walk, &walk.before, exchange) else { continue };
            // A value that the state alone does not tell would read as "anything".
            let exact = offer.fields.iter().flatten().count() == exchange.fields.iter().flatten().count();
            if (exact || is_taken(transition)) && !offers.contains(&offer) {
                offers.push(offer);
            }
        }
        offers.into()
    }

    /// The channel's index and the offer, if the exchange applies in that state.
    pub fn offer(walk: &Walk, state: &[u64], exchange: &Exchange) -> Option<(u32, ChannelOffer)> {
        let mut peek = walk.narrator.peek(state);
        let index = peek.value(&exchange.channel)? as u32;
        let channel = walk.narrator.model.channels.get(index as usize)?;
        let fields = exchange.fields.iter().zip(&channel.fields);
        let fields: Vec<_> =
            fields.map(|(field, format)| Some(Value::new(format, peek.value(field.as_ref()?)?))).collect();
        let first = !exchange.sends
            && !exchange.searches
            && channel.capacity > 1
            && fields.iter().any(Option::is_some);
        let (capacity, channel) = (channel.capacity, walk.channel_name(index as usize).into());
        Some((index, ChannelOffer { sends: exchange.sends, channel, capacity, fields, first }))
    }
}
