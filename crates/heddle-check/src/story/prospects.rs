//! What each process could still do if it were to move again, and so whom a blocked one waits for. It follows the
//! control flow and ignores the guards, so it may name a process too many, but none too few.

use std::ops::Range;

use heddle_model::{Expr, LocationId, Node, Process, ProcessId, Statement, Transition, VariableId};
use rustc_hash::FxHashSet;

use super::traffic::ChannelOffer;
use super::{Actor, Narrator};

pub(super) struct Prospects(Vec<Prospect>);

/// That of one living process, together with the processes that it could start.
struct Prospect {
    process: ProcessId,
    actor: Actor,
    /// Whether it sends, and on which channels.
    exchanges: FxHashSet<(bool, Range<u32>)>,
    stores: FxHashSet<(VariableId, Range<u32>)>,
}

impl Prospects {
    pub fn new(narrator: &Narrator, state: &[u64]) -> Self {
        let model = narrator.model;
        let living = narrator.living(state);
        let futures: Vec<_> = living.iter().map(|process| future(narrator, state, *process)).collect();
        let mut changing = FxHashSet::default();
        for transition in futures.iter().flatten() {
            model.visit_with_routines(transition, &mut |node| match node {
                Node::Statement(Statement::Store(place, _)) => _ = changing.insert(place.variable),
                Node::Statement(Statement::Clear(variable)) => _ = changing.insert(*variable),
                _ => {}
            });
        }
        // An index that reads nothing that can still change has its present value for good.
        let narrow = |index: &Expr, within: &Range<u32>| {
            let mut peek = narrator.peek(state);
            match peek.value(index).map(|value| value as u32) {
                Some(value) if peek.declared().all(|(variable, _)| !changing.contains(&variable)) => {
                    value..value.saturating_add(1)
                }
                _ => within.clone(),
            }
        };
        let prospects = living.into_iter().zip(futures).map(|(process, future)| {
            let (mut exchanges, mut stores) = (FxHashSet::default(), FxHashSet::default());
            for transition in future {
                let exchange = transition.exchange.as_deref();
                exchanges.extend(exchange.map(|each| (each.sends, narrow(&each.channel, &each.within))));
                model.visit_with_routines(transition, &mut |node| match node {
                    Node::Statement(Statement::Store(place, _)) => {
                        stores.insert((place.variable, narrow(&place.index, &place.within)));
                    }
                    Node::Statement(Statement::Clear(variable)) => {
                        _ = stores.insert((*variable, 0..u32::MAX))
                    }
                    _ => {}
                });
            }
            Prospect { process, actor: narrator.actor(state, process), exchanges, stores }
        });
        Self(prospects.collect())
    }

    /// Those who could answer `waiter`'s offer on that channel. Another receiver can, too, if a message that does not
    /// match may be in the way.
    pub fn partners(&self, channel: u32, offer: &ChannelOffer, waiter: ProcessId) -> Vec<Actor> {
        let answers = |(sends, channels): &(bool, Range<u32>)| {
            (*sends != offer.sends || offer.first) && channels.contains(&channel)
        };
        self.others(waiter, |prospect| prospect.exchanges.iter().any(answers))
    }

    /// Those who could change one of the elements that `waiter` read.
    pub fn writers(&self, read: &[(VariableId, u32)], waiter: ProcessId) -> Vec<Actor> {
        let hits = |(stored, elements): &(VariableId, Range<u32>)| {
            read.iter().any(|(variable, index)| variable == stored && elements.contains(index))
        };
        self.others(waiter, |prospect| prospect.stores.iter().any(hits))
    }

    fn others(&self, waiter: ProcessId, wanted: impl Fn(&Prospect) -> bool) -> Vec<Actor> {
        let others = self.0.iter().filter(|prospect| prospect.process != waiter && wanted(prospect));
        others.map(|prospect| prospect.actor.clone()).collect()
    }
}

/// The transitions that a process can still reach, and those of the processes that it can start.
fn future<'a>(narrator: &Narrator<'a>, state: &[u64], process: ProcessId) -> Vec<&'a Transition> {
    let model = narrator.model;
    let mut pending = vec![(process, narrator.layout.location(state, process))];
    let mut seen = FxHashSet::default();
    let mut transitions = Vec::new();
    while let Some((process, location)) = pending.pop() {
        if location == LocationId::ABSENT || !seen.insert((process, location)) {
            continue;
        }
        for transition in &model.processes[process].locations[location].transitions {
            transitions.push(transition);
            pending.push((process, transition.target));
            model.visit_with_routines(transition, &mut |node| {
                if let Node::Statement(Statement::Start(child)) = node {
                    pending.push((*child, Process::START));
                }
            });
        }
    }
    transitions
}
