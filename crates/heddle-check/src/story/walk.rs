//! Takes moves one at a time, and tells what each one did.

use std::collections::VecDeque;

use heddle_model::stepper::{self, Move};
use heddle_model::{Format, Note, ProcessId, StepId};

use super::cursor::{Cursor, Strike, choice_of, mover};
use super::{Action, Actor, Binding, Event, Message, Narrator, Queue, Snapshot, Step, Value, print};
use crate::Choice;

pub(crate) struct Walk<'a> {
    pub narrator: &'a Narrator<'a>,
    pub cursor: Cursor<'a>,
    /// Those made so far, a claim's included.
    pub choices: Vec<Choice>,
    /// The faults of the last move, or of the set-up.
    pub strikes: Vec<Strike>,
    /// The state before the last move.
    pub(super) before: Vec<u64>,
    /// What each channel holds. The state has the fields too, but not who sent them.
    queues: Vec<VecDeque<Message>>,
    sends: u64,
    /// The channel of each send and receive of the last step.
    pub(super) used_channels: Vec<usize>,
}

impl<'a> Walk<'a> {
    /// Stands at the initial state.
    pub fn new(narrator: &'a Narrator) -> Self {
        let mut cursor = Cursor::new(narrator);
        let mut setup = cursor.setup();
        let strikes = std::mem::take(&mut setup.faults);
        cursor.advance(setup);
        let (before, queues) =
            (cursor.position.state.clone(), vec![VecDeque::new(); narrator.model.channels.len()]);
        Self {
            narrator,
            cursor,
            choices: Vec::new(),
            strikes,
            before,
            queues,
            sends: 0,
            used_channels: Vec::new(),
        }
    }

    pub fn state(&self) -> &[u64] {
        &self.cursor.position.state
    }

    /// Takes one of `moves`, which must include all that its process can begin. A claim's move
    /// makes no step.
    pub fn take(&mut self, mut moves: Vec<Move>, index: usize) -> Option<Step> {
        let option = self.option(&moves, index);
        let mut taken = moves.swap_remove(index);
        let choice = choice_of(&taken).expect("a move that can be chosen has a step");
        self.choices.push(choice);
        self.used_channels.clear();
        self.strikes.clear();
        self.strikes.extend(taken.faults.drain(..).chain(self.cursor.stray_faults()));
        self.before.clone_from(&self.cursor.position.state);
        let actions = std::mem::take(&mut taken.actions);
        self.cursor.advance(taken);
        if self.is_claims(choice) {
            return None;
        }
        let mut actions = actions.iter().map(|action| self.narrate(action));
        Some(Step { action: actions.next()?, partner: actions.next().map(Box::new), option })
    }

    pub(super) fn is_claims(&self, choice: Choice) -> bool {
        self.narrator.model.processes[mover(self.narrator.model, choice.step)].is_claim
    }

    /// Tells a move from those that read the same.
    fn option(&self, moves: &[Move], index: usize) -> Option<u32> {
        let reading =
            |step: StepId| (mover(self.narrator.model, step), self.narrator.site(step).text.as_str());
        let alike = |other: &&Move| other.steps().map(reading).eq(moves[index].steps().map(reading));
        let earlier = moves[..index].iter().filter(alike).count() as u32;
        (earlier > 0 || moves[index + 1..].iter().any(|other| alike(&other))).then_some(earlier + 1)
    }

    fn narrate(&mut self, action: &stepper::Action) -> Action {
        let (narrator, step) = (self.narrator, action.step.expect("only the set-up has no step"));
        let id = mover(narrator.model, step);
        let process = narrator.actor(&self.before, id);
        let notes = action.notes.iter();
        let events =
            notes.filter_map(|(note, values)| self.event(id, &process, &narrator.model.notes[*note], values));
        let events = events.collect();

        let (layout, before, after) = (&narrator.layout, &self.before, self.state());
        let mut changes = Vec::new();
        for (variable, elements) in &narrator.writes[step.index()] {
            let remains = (narrator.model.variables[*variable].owner)
                .is_none_or(|owner| narrator.exists(before, owner) && narrator.exists(after, owner));
            if remains && layout.may_differ(before, after, *variable) {
                let differs = |index: &u32| {
                    layout.value(before, *variable, *index) != layout.value(after, *variable, *index)
                };
                changes.extend(
                    elements.clone().filter(differs).map(|index| narrator.binding(after, (*variable, index))),
                );
            }
        }
        // Whether a new process's variable is stored or constant depends on the model's guesses,
        // and a story must not.
        for (note, _) in action.notes.iter().filter(|_| !self.cursor.abandoned) {
            if let Note::Spawn(child) = narrator.model.notes[*note] {
                let is_set = |each: &Binding| !matches!(each.value, Value::Number(0) | Value::Boolean(false));
                changes.extend(narrator.bindings(after, Some(child)).filter(is_set));
            }
        }
        Action { process, site: narrator.site(step).clone(), changes, events }
    }

    fn event(&mut self, id: ProcessId, actor: &Actor, note: &Note, values: &[i32]) -> Option<Event> {
        let channels = &self.narrator.model.channels;
        // A move that a fault abandoned has printed, but has changed nothing.
        if self.cursor.abandoned && !matches!(note, Note::Print { .. }) {
            return None;
        }
        Some(match (note, values) {
            (Note::Print { format, arguments }, _) => Event::Print(print::format(format, arguments, values)),
            (Note::Send, &[channel, position, ref fields @ ..]) => {
                let channel = channel as usize;
                let formats = channels.get(channel)?.fields.iter().chain(std::iter::repeat(&Format::Number));
                self.sends += 1;
                let message = Message {
                    id: self.sends,
                    sender: Some(actor.clone()),
                    channel: self.channel_name(channel).into(),
                    fields: formats.zip(fields).map(|(format, field)| Value::new(format, *field)).collect(),
                };
                let queue = &mut self.queues[channel];
                queue.insert(queue.len().min(position as usize), message.clone());
                self.used_channels.push(channel);
                Event::Send(message)
            }
            (&Note::Receive { keep }, &[channel, position, ..]) => {
                let (queue, position) = (self.queues.get_mut(channel as usize)?, position as usize);
                let message = if keep { queue.get(position).cloned() } else { queue.remove(position) }?;
                self.used_channels.push(channel as usize);
                Event::Receive { message, keep }
            }
            (Note::Spawn(child), _) => Event::Spawn(self.narrator.actor(self.state(), *child)),
            (Note::Exit, _) => {
                let own =
                    self.queues.iter_mut().zip(channels).filter(|(_, channel)| channel.owner == Some(id));
                own.for_each(|(queue, _)| queue.clear());
                Event::Exit
            }
            (Note::Send | Note::Receive { .. }, _) => return None,
        })
    }

    pub(super) fn channel_name(&self, index: usize) -> String {
        let channel = &self.narrator.model.channels[index];
        match channel.owner {
            Some(owner) => format!("{}:{}", self.narrator.actor(self.state(), owner), channel.name),
            None => channel.name.clone(),
        }
    }

    pub(super) fn queue(&self, index: usize) -> Option<Queue> {
        let capacity = self.narrator.model.channels.get(index)?.capacity;
        Some(Queue { name: self.channel_name(index), capacity, messages: self.queues[index].clone().into() })
    }

    pub fn snapshot(&self) -> Snapshot {
        let (narrator, state) = (self.narrator, self.state());
        let living = narrator.living(state);
        let mut snapshot = Snapshot::default();
        for owner in std::iter::once(None).chain(living.iter().copied().map(Some)) {
            snapshot.variables.extend(narrator.bindings(state, owner));
            let own =
                narrator.model.channels.iter().enumerate().filter(|(_, channel)| channel.owner == owner);
            snapshot.channels.extend(own.filter_map(|(index, _)| self.queue(index)));
            snapshot
                .processes
                .extend(owner.map(|id| (narrator.actor(state, id), narrator.whereabouts(state, id))));
        }
        snapshot
    }
}
