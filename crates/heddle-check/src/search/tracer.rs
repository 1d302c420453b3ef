//! Turns a path of stored states into the choices that make it, by searching between each state
//! and the next, one transition at a time.

use heddle_model::code::Code;
use heddle_model::generate::{Style, generate};
use heddle_model::stepper::{Move, Position, Stepper};
use heddle_model::{FaultId, ProcessId, Role, StepId};
use rustc_hash::FxHashMap;

use super::Shape;
use super::atomic::fates;
use super::context::Context;
use super::expander::Expander;
use super::findings::{Event, Find, Place};
use super::shorten::shorten;
use crate::{Choice, Ending, Limit, Run};

/// The limits of the search apply again to a hop that has this many positions.
const LONG_HOP: usize = 1 << 18;

/// Turns each find into a run.
pub fn trace_all<'a>(
    context: &'a Context<'a>,
    finds: Vec<Find>,
    path_to: impl Fn(u32) -> Result<Vec<Vec<u64>>, Limit>,
) -> Vec<Result<Run, Limit>> {
    if finds.is_empty() {
        return Vec::new();
    }
    let code = stepwise_code(context);
    let mut tracer = Tracer::new(context, &code);
    let trace = |Find { event, place, mut cycle }| {
        let path = match place {
            Place::Setup => Vec::new(),
            Place::Stored(id) => path_to(id)?,
            Place::Path(path) => {
                if let Some(lens) = context.lens.as_ref().filter(|_| !cycle.is_empty()) {
                    let states =
                        path.last().cloned().into_iter().chain(cycle.drain(..).map(|(state, _)| state));
                    let states = shorten(context, states.collect(), |state| !lens.bars(state))?;
                    cycle.extend(states.into_iter().skip(1).map(|state| (state, None)));
                }
                shorten(context, path, |_| true)?
            }
        };
        let (ending, choices) = (tracer.trace(&path, event, &cycle), std::mem::take(&mut tracer.choices));
        Ok(Run { choices, ending: ending? })
    };
    finds.into_iter().map(trace).collect()
}

pub fn stepwise_code(context: &Context) -> Code {
    generate(context.job.model, context.job.layout, Style::Stepwise)
}

pub struct Tracer<'a, 'b> {
    context: &'a Context<'a>,
    pub stepper: Stepper<'b>,
    expander: Expander<'a>,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal<'a> {
    /// The next stored state, by a move in which the process takes part.
    State(&'a [u64], Option<ProcessId>),
    Event(Event),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    position: Position,
    turn: Turn,
    /// Whether the process that has to move is yet to.
    owed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Turn {
    Claim,
    System,
}

/// The positions between one stored state and the next.
#[derive(Default)]
struct Hop {
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, u32>,
    /// For each node that has been expanded, the target and choices of each move that stays in the hop.
    moves: Vec<Vec<(u32, Vec<Choice>)>>,
    exits: Vec<bool>,
    /// For each node but the first, the node and move that first led to it.
    parents: Vec<(usize, usize)>,
}

impl Hop {
    fn choices_to(&self, mut node: usize) -> impl Iterator<Item = Choice> {
        let mut moves = Vec::new();
        while let Some(index) = node.checked_sub(1) {
            let (parent, by) = self.parents[index];
            moves.push(&self.moves[parent][by].1);
            node = parent;
        }
        moves.into_iter().rev().flatten().copied()
    }

    /// The choices that lead to a cycle, and those of the cycle. If `closed`, it has no way out.
    fn lasso(&self, closed: bool) -> (Vec<Choice>, Vec<Choice>) {
        let sources = (0..).zip(&self.moves);
        let mut edges: Vec<_> =
            sources.flat_map(|(at, moves)| moves.iter().map(move |to| (to.0, at))).collect();
        let (leaves, loops) = fates(&mut edges, self.exits.clone());
        let fits = |node: usize| {
            let Node { turn, owed, .. } = self.nodes[node];
            if closed { !leaves[node] } else { loops[node] && !owed && turn == Turn::System }
        };
        let mut node = (0..self.nodes.len()).find(|&node| fits(node)).expect("the search saw such a cycle");
        let (mut choices, mut passed): (Vec<_>, _) =
            (self.choices_to(node).collect(), vec![None; self.nodes.len()]);
        loop {
            if let Some(start) = passed[node].replace(choices.len()) {
                let cycle = choices.split_off(start);
                return (choices, cycle);
            }
            let onward = self.moves[node].iter().filter(|(target, _)| fits(*target as usize));
            let (target, by) = onward.min_by_key(|(target, _)| target).expect("such a node leads to another");
            choices.extend(by);
            node = *target as usize;
        }
    }
}

impl<'a, 'b> Tracer<'a, 'b> {
    pub fn new(context: &'a Context<'a>, code: &'b Code) -> Self
    where
        'a: 'b,
    {
        Self {
            context,
            stepper: Stepper::new(context.job.model, code),
            expander: Expander::new(context),
            choices: Vec::new(),
        }
    }

    fn trace(
        &mut self,
        path: &[Vec<u64>],
        event: Event,
        cycle: &[(Vec<u64>, Option<ProcessId>)],
    ) -> Result<Ending, Limit> {
        let mut ending = match (event, self.context.job.shape) {
            (Event::Fault(fault), _) => Ending::Fault(fault),
            (Event::Shape, Some(Shape::Trap(_))) => Ending::Trap,
            _ => Ending::Deadlock,
        };
        let Some((mut state, rest)) = path.split_first() else { return Ok(ending) };
        let hops =
            rest.iter().map(|next| (next, None)).chain(cycle.iter().map(|(next, mover)| (next, *mover)));
        for (index, (next, mover)) in hops.enumerate() {
            if index == rest.len() {
                ending = Ending::Cycle(self.choices.len());
            }
            // The claim takes one step for a whole chain of invisible ones.
            let between = self.expander.passed_over(state, next)?;
            if let Some(early) = self.cross(state, Goal::State(between.first().unwrap_or(next), mover))? {
                return Ok(early);
            }
            for (from, to) in between.iter().zip(between.iter().chain([next]).skip(1)) {
                self.cross_from(Turn::System, from, Goal::State(to, None))?;
            }
            state = next;
        }
        if event == Event::Shape {
            Ok(ending)
        } else {
            Ok(self.cross(state, Goal::Event(event))?.unwrap_or(ending))
        }
    }

    /// Appends the fewest choices that meet the goal. If they end in a loop inside an atomic
    /// sequence, so does the run.
    pub fn cross(&mut self, state: &[u64], goal: Goal) -> Result<Option<Ending>, Limit> {
        let turn = if self.context.job.model.claim.is_some() { Turn::Claim } else { Turn::System };
        self.cross_from(turn, state, goal)
    }

    fn cross_from(&mut self, turn: Turn, state: &[u64], goal: Goal) -> Result<Option<Ending>, Limit> {
        let (context, mut hop) = (self.context, Hop::default());
        let model = context.job.model;
        let mover = if let Goal::State(_, mover) = goal { mover } else { None };
        let position = Position { state: state.to_vec(), exclusive: None };
        hop.nodes.push(Node { position, turn, owed: mover.is_some() });
        let mut lease = context.budget.lease();
        while let Some(node) = hop.nodes.get(hop.moves.len()).cloned() {
            let (number, Position { state, exclusive }) = (hop.moves.len(), &node.position);
            if number > LONG_HOP {
                context.poll()?;
                lease.resize(hop.nodes.len() * (512 + state.len() * 16))?;
            }
            let moves = match (node.turn, exclusive) {
                (Turn::Claim, None) => self.stepper.claim_moves(state),
                _ => self.stepper.moves(&node.position),
            };
            let stopped = moves.is_empty() && node.turn == Turn::System;
            let arrived = match goal {
                Goal::State(next, _) => {
                    stopped && context.repeats_last_state() && state == next && !node.owed
                }
                Goal::Event(Event::Fault(fault)) => self.stepper.stray_faults.contains(&fault),
                Goal::Event(event) => event == Event::Deadlock && stopped && !context.is_valid_end(state),
            };
            if arrived {
                self.choices.extend(hop.choices_to(number));
                return Ok(None);
            }
            let (mut inner, mut exits) = (Vec::new(), moves.is_empty());
            for step in moves {
                let mut choices = self.choices_of(state, &step);
                let owed = node.owed && !step.steps().any(|step| Some(model.steps[step].process) == mover);
                let finished = step.next.as_ref().filter(|next| next.exclusive.is_none());
                let arrived = match goal {
                    Goal::State(next, _) => {
                        node.turn == Turn::System && !owed && finished.is_some_and(|last| last.state == next)
                    }
                    Goal::Event(event) => step.faults.iter().any(|&(fault, _)| Event::Fault(fault) == event),
                };
                if arrived {
                    if let Goal::Event(Event::Fault(fault)) = goal {
                        self.end_at(fault, &mut choices);
                    }
                    self.choices.extend(hop.choices_to(number).chain(choices));
                    return Ok(None);
                }
                exits |= step.next.is_none() || finished.is_some();
                let turn = match finished {
                    Some(last) if node.turn == Turn::System || context.claim_has_ended(&last.state) => {
                        continue;
                    }
                    Some(_) => Turn::System,
                    None => node.turn,
                };
                let Some(position) = step.next else { continue };
                let target = *hop.numbers.entry(Node { position, turn, owed }).or_insert_with_key(|node| {
                    hop.nodes.push(node.clone());
                    hop.parents.push((number, inner.len()));
                    hop.parents.len() as u32
                });
                inner.push((target, choices));
            }
            hop.moves.push(inner);
            hop.exits.push(exits);
        }
        let closed = goal == Goal::Event(Event::EndlessAtomic);
        let (stem, cycle) = hop.lasso(closed);
        let start = self.choices.len() + stem.len();
        self.choices.extend(stem.into_iter().chain(cycle));
        Ok(Some(if closed { Ending::EndlessAtomic(start) } else { Ending::Cycle(start) }))
    }

    /// The statements of a move from this state, with fused transitions spelled out.
    pub fn choices_of(&self, state: &[u64], step: &Move) -> Vec<Choice> {
        let (model, layout) = (self.context.job.model, self.context.job.layout);
        let later_steps = |first: StepId| {
            let process = model.steps[first].process;
            let location = &model.processes[process].locations[layout.location(state, process)];
            // A channel operation may have one transition for a buffer and one for a handshake.
            let transition = location.transitions.iter().find(|transition| {
                transition.steps[0] == first && (transition.role == Role::Alone) == (step.actions.len() == 1)
            });
            &transition.expect("the move began at this location").steps[1..]
        };
        let mut firsts = step.steps();
        let opening = firsts.next().map(|step| Choice { step, partner: firsts.next() });
        let later = step.steps().flat_map(later_steps).map(|&step| Choice { step, partner: None });
        opening.into_iter().chain(later).collect()
    }

    /// Drops the statements of a fused transition that come after the one with the fault.
    pub fn end_at(&self, fault: FaultId, choices: &mut Vec<Choice>) {
        let model = self.context.job.model;
        let strikes = |choice: &Choice| model.steps[choice.step].site == model.faults[fault].site;
        if let Some(last) = choices.iter().rposition(strikes) {
            choices.truncate(last + 1);
        }
    }
}
