//! What each process could still do if it were to move again, and so whom a blocked one waits for. It follows the
//! control flow and ignores the guards, so it may name a process too many, but none too few.

use std::ops::Range;

use heddle_model::{
    Expr, FaultKind, LocationId, Node, Process, ProcessId, Statement, Transition, VariableId,
};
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
    /// The process itself, and those that it could start.
    movers: FxHashSet<ProcessId>,
    /// Those of `movers` that could end.
    enders: FxHashSet<ProcessId>,
    /// It could outgrow the model's guesses, as by starting a process that the model lacks, and then do anything.
    is_open: bool,
}

/// What must change before some expressions can get other values.
#[derive(Default)]
pub(super) struct Inputs {
    elements: Vec<(VariableId, Range<u32>)>,
    /// The processes whose places they ask for.
    watched: Vec<ProcessId>,
    /// They ask whether a process is enabled, which any step may change.
    is_open: bool,
}

impl Inputs {
    pub fn of<'e>(
        narrator: &Narrator,
        state: &[u64],
        expressions: impl IntoIterator<Item = &'e Expr>,
    ) -> Self {
        let (mut inputs, mut peek, mut loops) = (Self::default(), narrator.peek(state), false);
        for expression in expressions {
            peek.value(expression);
            expression.visit(&mut |node| match node {
                Node::Expr(Expr::Load(place)) => inputs.elements.push((place.variable, place.within.clone())),
                Node::Expr(Expr::At(process, _) | Expr::Among(process, _)) => inputs.watched.push(*process),
                Node::Expr(Expr::Enabled(..)) => inputs.is_open = true,
                Node::Statement(Statement::While(..)) => loops = true,
                _ => {}
            });
        }
        // A peek enters no loop, so it misses what one reads.
        if !loops {
            inputs.elements =
                peek.read.iter().map(|&(variable, index)| (variable, index..index + 1)).collect();
        }
        inputs
    }
}

impl Prospect {
    fn could_change(&self, inputs: &Inputs) -> bool {
        let hits = |(stored, written): &(VariableId, Range<u32>)| {
            let overlaps = |read: &Range<u32>| read.start < written.end && written.start < read.end;
            inputs.elements.iter().any(|(variable, read)| variable == stored && overlaps(read))
        };
        self.is_open
            || inputs.is_open
            || inputs.watched.iter().any(|process| self.movers.contains(process))
            || self.stores.iter().any(hits)
    }
}

impl Prospects {
    pub fn new(narrator: &Narrator, state: &[u64]) -> Self {
        let model = narrator.model;
        let living = narrator.living(state);
        let futures: Vec<_> = living.iter().map(|process| future(narrator, state, *process)).collect();
        let mut changing = FxHashSet::default();
        for (_, transition) in futures.iter().flatten() {
            model.visit_with_routines(transition, &mut |node| match node {
                Node::Statement(Statement::Store(place, _)) => _ = changing.insert(place.variable),
                Node::Statement(Statement::Clear(variable)) => _ = changing.insert(*variable),
                _ => {}
            });
        }
        // An index that reads nothing that can still change has its present value for good.
        let narrow = |index: &Expr, within: &Range<u32>| {
            let inputs = Inputs::of(narrator, state, [index]);
            let is_fixed = !inputs.is_open
                && inputs.watched.is_empty()
                && inputs.elements.iter().all(|(variable, _)| !changing.contains(variable));
            match narrator.peek(state).value(index).map(|value| value as u32) {
                Some(value) if is_fixed => value..value.saturating_add(1),
                _ => within.clone(),
            }
        };
        let prospects = living.into_iter().zip(futures).map(|(process, future)| {
            let (mut exchanges, mut stores) = (FxHashSet::default(), FxHashSet::default());
            let (mut movers, mut enders, mut is_open) = (FxHashSet::default(), FxHashSet::default(), false);
            for (mover, transition) in future {
                movers.insert(mover);
                enders.extend((transition.target == LocationId::ABSENT).then_some(mover));
                let exchange = transition.exchange.as_deref();
                exchanges.extend(exchange.map(|each| (each.sends, narrow(&each.channel, &each.within))));
                model.visit_with_routines(transition, &mut |node| match node {
                    Node::Statement(Statement::Store(place, _)) => {
                        stores.insert((place.variable, narrow(&place.index, &place.within)));
                    }
                    Node::Statement(Statement::Clear(variable)) => {
                        _ = stores.insert((*variable, 0..u32::MAX))
                    }
                    Node::Statement(Statement::Start(child)) => _ = movers.insert(*child),
                    Node::Statement(Statement::Abort(fault, _)) | Node::Expr(Expr::Checked { fault, .. }) => {
                        is_open |= model.faults[*fault].kind == FaultKind::Outgrown
                    }
                    _ => {}
                });
            }
            Prospect {
                process,
                actor: narrator.actor(state, process),
                exchanges,
                stores,
                movers,
                enders,
                is_open,
            }
        });
        Self(prospects.collect())
    }

    /// Those who could answer `waiter`'s offer on that channel. Another receiver can, too, if a message that does not
    /// match may be in the way. So can one who changes the offer's `inputs`, and the channel's `owner` by ending.
    pub fn partners(
        &self,
        channel: u32,
        owner: Option<ProcessId>,
        offer: &ChannelOffer,
        inputs: &Inputs,
        waiter: ProcessId,
    ) -> Vec<Actor> {
        let answers = |(sends, channels): &(bool, Range<u32>)| {
            (*sends != offer.sends || offer.first) && channels.contains(&channel)
        };
        self.others(waiter, |prospect| {
            prospect.exchanges.iter().any(answers)
                || prospect.could_change(inputs)
                || owner.is_some_and(|owner| prospect.enders.contains(&owner))
        })
    }

    /// Those who could change what `waiter`'s condition depends on.
    pub fn writers(&self, inputs: &Inputs, waiter: ProcessId) -> Vec<Actor> {
        self.others(waiter, |prospect| prospect.could_change(inputs))
    }

    fn others(&self, waiter: ProcessId, wanted: impl Fn(&Prospect) -> bool) -> Vec<Actor> {
        let others = self.0.iter().filter(|prospect| prospect.process != waiter && wanted(prospect));
        others.map(|prospect| prospect.actor.clone()).collect()
    }
}

/// The transitions that a process can still reach, and those of the processes that it can start.
fn future<'a>(
    narrator: &Narrator<'a>,
    state: &[u64],
    process: ProcessId,
) -> Vec<(ProcessId, &'a Transition)> {
    let model = narrator.model;
    let mut pending = vec![(process, narrator.layout.location(state, process))];
    let mut seen = FxHashSet::default();
    let mut transitions = Vec::new();
    while let Some((process, location)) = pending.pop() {
        if location == LocationId::ABSENT || !seen.insert((process, location)) {
            continue;
        }
        for transition in &model.processes[process].locations[location].transitions {
            transitions.push((process, transition));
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
