//! Who is blocked in the last state of a run, and what each one waits for.

use heddle_model::generate::{Style, generate};
use heddle_model::stepper::{Move, Position, Stepper};
use heddle_model::{Expr, Node, ProcessId, Site};
use rustc_hash::FxHashSet;

use super::Actor;
use super::cursor::mover;
use super::prospects::{Inputs, Prospects};
use super::traffic::{ChannelOffer, Traffic};
use super::walk::Walk;

#[derive(Clone, Debug)]
pub(super) struct Wait {
    pub process: Actor,
    pub site: Option<Site>,
    pub valid_end: bool,
    /// Each with the processes that could make it executable, unless it needs none.
    pub needs: Vec<(Need, Option<Vec<Actor>>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Channel(ChannelOffer),
    /// Its text.
    Condition(String),
    /// The text of a condition that asks for `timeout`, while that may still come.
    Timeout(String),
}

impl Walk<'_> {
    /// While anything can move, a process is blocked only if its own statements are: an atomic sequence of another,
    /// a priority or a `provided` clause does not count. Missing if a fault in a property hides the moves.
    pub(super) fn waits(&self) -> Option<Vec<Wait>> {
        let (narrator, model) = (self.narrator, self.narrator.model);
        let mut blocked = narrator.living(self.state());
        if blocked.is_empty() {
            return Some(Vec::new());
        }
        let position = Position { state: self.state().to_vec(), exclusive: None };
        let mut moves = Stepper::new(model, &narrator.code).moves(&position);
        let has_halted = moves.is_empty();
        if !has_halted && blocked.iter().any(|process| model.processes[*process].is_gated()) {
            moves.extend(self.ungated_moves(&position));
        }
        if moves.iter().any(|each| each.steps().next().is_none()) {
            return None;
        }
        let movers: FxHashSet<_> =
            moves.iter().flat_map(Move::steps).map(|step| mover(model, step)).collect();
        blocked.retain(|process| !movers.contains(process));
        if blocked.is_empty() {
            return Some(Vec::new());
        }
        let prospects = Prospects::new(narrator, self.state());
        Some(blocked.into_iter().map(|process| self.wait(&prospects, process, has_halted)).collect())
    }

    /// The moves that there would be with no priorities and no `provided` clauses.
    fn ungated_moves(&self, position: &Position) -> Vec<Move> {
        let mut model = self.narrator.model.clone();
        for process in &mut model.processes {
            (process.provided, process.preempted) = (Expr::TRUE, Expr::FALSE);
        }
        let code = generate(&model, &self.narrator.layout, Style::Stepwise);
        Stepper::new(&model, &code).moves(position)
    }

    fn wait(&self, prospects: &Prospects, process: ProcessId, has_halted: bool) -> Wait {
        let (narrator, state) = (self.narrator, self.state());
        let (location, site) = (narrator.location(state, process), narrator.whereabouts(state, process));
        let condition = |text: &str, guard: &Expr| {
            let writers = prospects.writers(&Inputs::of(narrator, state, [guard]), process);
            (Need::Condition(text.to_owned()), Some(writers))
        };
        let mut needs = Vec::new();
        let provided = &narrator.model.processes[process].provided;
        if has_halted && narrator.peek(state).value(provided) == Some(0) {
            needs.push(condition("provided", provided));
        } else {
            let is_exchange = |step| {
                location.transitions.iter().any(|each| each.steps[0] == step && each.exchange.is_some())
            };
            for transition in &location.transitions {
                let text = &narrator.site(transition.steps[0]).text;
                let need = match &transition.exchange {
                    _ if !has_halted && asks_for_timeout(&transition.guard) => {
                        Some((Need::Timeout(text.clone()), None))
                    }
                    Some(exchange) if narrator.peek(state).value(&exchange.channel).is_some() => {
                        Traffic::offer(self, state, exchange).map(|(channel, offer)| {
                            let operands = exchange.fields.iter().flatten().chain([&exchange.channel]);
                            let inputs = Inputs::of(narrator, state, operands);
                            let owner = narrator.model.channels[channel as usize].owner;
                            let partners = prospects.partners(channel, owner, &offer, &inputs, process);
                            (Need::Channel(offer), Some(partners))
                        })
                    }
                    None if has_halted && text.is_empty() || is_exchange(transition.steps[0]) => None,
                    _ => Some(condition(text, &transition.guard)),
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

fn asks_for_timeout(guard: &Expr) -> bool {
    let mut asks = false;
    guard.visit(&mut |node| asks |= matches!(node, Node::Expr(Expr::Timeout)));
    asks
}
