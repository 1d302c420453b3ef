//! What a trace tells beyond the steps, for the analyses of traces: each channel's capacity, what else a send or
//! receive offered, and what each process waits for when nothing can move.

use std::sync::Arc;

use heddle_model::{Exchange, Expr, Node, ProcessId, Site, StepId, Transition};

use super::cursor::mover;
use super::prospects::Prospects;
use super::walk::Walk;
use super::{Actor, Conclusion, Event, Step, Value};
use crate::Choice;

#[derive(Clone, Debug, Default)]
pub(super) struct Traffic {
    /// One for each send and each receive of the story, in order.
    pub operations: Vec<Operation>,
    pub waits: Vec<Wait>,
}

#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub capacity: u32,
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

/// A process that stands still at the end of the run.
#[derive(Clone, Debug)]
pub(super) struct Wait {
    pub process: Actor,
    pub site: Option<Site>,
    pub valid_end: bool,
    /// Each with the processes that could make it executable, if those are known.
    pub needs: Vec<(Need, Option<Vec<Actor>>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Channel(ChannelOffer),
    /// Its text.
    Condition(String),
}

impl Traffic {
    /// `walk` has just made `choice`, which `step` tells.
    pub fn note(&mut self, walk: &Walk, choice: Choice, step: &Step) {
        let mut channels = walk.used_channels.iter();
        for (id, action) in [choice.step].into_iter().chain(choice.partner).zip(step.actions()) {
            let communicates = |event: &&Event| matches!(event, Event::Send(_) | Event::Receive { .. });
            for (_, channel) in action.events.iter().filter(communicates).zip(&mut channels) {
                let operation = Operation {
                    capacity: walk.narrator.model.channels[*channel].capacity,
                    offers: Self::offers_beside(walk, id),
                };
                self.operations.push(operation);
            }
        }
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
    fn offer(walk: &Walk, state: &[u64], exchange: &Exchange) -> Option<(u32, ChannelOffer)> {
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

    pub fn conclude(&mut self, walk: &Walk, conclusion: &Conclusion) {
        if matches!(conclusion, Conclusion::Deadlock(_) | Conclusion::Standstill(_) | Conclusion::Finished) {
            let prospects = Prospects::new(walk.narrator, walk.state());
            let living = walk.narrator.living(walk.state()).into_iter();
            self.waits = living.map(|process| Self::wait(walk, &prospects, process)).collect();
        }
    }

    fn wait(walk: &Walk, prospects: &Prospects, process: ProcessId) -> Wait {
        let (narrator, state) = (walk.narrator, walk.state());
        let (location, site) = (narrator.location(state, process), narrator.whereabouts(state, process));
        let condition = |text: &str, guard: &Expr| {
            let mut peek = narrator.peek(state);
            peek.value(guard);
            let mut watches = false;
            guard.visit(&mut |node| {
                watches |= matches!(node, Node::Expr(Expr::At(..) | Expr::Among(..) | Expr::Enabled(..)))
            });
            (Need::Condition(text.to_owned()), (!watches).then(|| prospects.writers(&peek.read, process)))
        };
        let mut needs = Vec::new();
        let provided = &narrator.model.processes[process].provided;
        if narrator.peek(state).value(provided) == Some(0) {
            needs.push(condition("provided", provided));
        } else {
            let is_exchange = |step| {
                location.transitions.iter().any(|each| each.steps[0] == step && each.exchange.is_some())
            };
            for transition in &location.transitions {
                let text = &narrator.site(transition.steps[0]).text;
                let need = match &transition.exchange {
                    Some(exchange) => Self::offer(walk, state, exchange).map(|(channel, offer)| {
                        let partners = prospects.partners(channel, &offer, process);
                        (Need::Channel(offer), Some(partners))
                    }),
                    None if text.is_empty() || is_exchange(transition.steps[0]) => None,
                    None => Some(condition(text, &transition.guard)),
                };
                needs.extend(need.filter(|need| !needs.contains(need)));
            }
        }
        // A guard that is always false has no transition.
        if needs.is_empty() {
            needs.push(condition(site.as_ref().map_or("", |site| &site.text), &Expr::FALSE));
        }
        Wait { process: narrator.actor(state, process), site, valid_end: location.marks.valid_end, needs }
    }
}
