//! The executor. A receive may take any matching message of its channel, unless a matching message that is still
//! there was sent causally earlier. Causality is program order, messages, spawn and join; room in a channel is no part.

use super::{Offer, Operation, OperationId, Place, Program};
use std::collections::HashSet;

/// One step that a state allows. A rendezvous is one move, that of its receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Move {
    /// What runs.
    pub operation: OperationId,
    /// Which of its offers; 0 if it has none.
    pub offer: usize,
    /// For a receive, the send and which offer of it.
    pub partner: Option<(OperationId, usize)>,
}

/// An operation that has run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executed {
    /// Which.
    pub operation: OperationId,
    /// Which of its offers; 0 if it has none.
    pub offer: usize,
    /// A receive's send; a send's receive, once there is one.
    pub partner: Option<OperationId>,
    /// How many operations of each process are causally at or before it.
    pub clock: Vec<usize>,
}

/// A program part of the way through a run.
#[derive(Clone, Debug)]
pub struct State<'p> {
    program: &'p Program,
    history: Vec<Executed>,
    moves: Vec<Move>,
    /// The clock of each process, whose own entry is the index of its next operation.
    clocks: Vec<Vec<usize>>,
    started: Vec<bool>,
}

impl<'p> State<'p> {
    /// The state before any move.
    pub fn new(program: &'p Program) -> Self {
        let count = program.processes.len();
        let spawned =
            |process| program.processes.iter().any(|code| code.contains(&Operation::Spawn(process)));
        let started = (0..count).map(|process| !spawned(process)).collect();
        State {
            program,
            history: Vec::new(),
            moves: Vec::new(),
            clocks: vec![vec![0; count]; count],
            started,
        }
    }

    /// The program.
    pub fn program(&self) -> &'p Program {
        self.program
    }

    /// The operations so far, in the order in which they ran. A rendezvous is its send, then its receive.
    pub fn history(&self) -> &[Executed] {
        &self.history
    }

    /// The moves so far.
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// How that operation went, if it has run.
    pub fn executed(&self, operation: OperationId) -> Option<&Executed> {
        self.history.iter().find(|executed| executed.operation == operation)
    }

    /// The offer that an operation took, if it communicated.
    pub fn chosen(&self, executed: &Executed) -> Option<&'p Offer> {
        self.program.operation(executed.operation).offers().get(executed.offer)
    }

    /// The operation at which a process stands, unless it has not started or has finished.
    pub fn next(&self, process: usize) -> Option<OperationId> {
        let index = self.clocks[process][process];
        (self.started[process] && index < self.program.processes[process].len())
            .then_some(OperationId { process, index })
    }

    /// The sends whose messages are in that place, oldest first.
    pub fn contents(&self, place: Place) -> Vec<&Executed> {
        let sent_here =
            |executed| self.chosen(executed).is_some_and(|offer| offer.is_send() && offer.place() == place);
        self.history.iter().filter(|executed| executed.partner.is_none() && sent_here(executed)).collect()
    }

    /// The processes that stand at an operation, and have a part in no enabled move.
    pub fn blocked(&self) -> Vec<usize> {
        let moves = self.enabled();
        let takes_part = |next| {
            moves
                .iter()
                .any(|step| step.operation == next || step.partner.is_some_and(|(send, _)| send == next))
        };
        self.standing().filter(|&next| !takes_part(next)).map(|next| next.process).collect()
    }

    fn standing(&self) -> impl Iterator<Item = OperationId> {
        (0..self.clocks.len()).filter_map(|process| self.next(process))
    }

    /// Every move that can come next.
    pub fn enabled(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        for operation in self.standing() {
            let alone = |offer| Move { operation, offer, partner: None };
            match self.program.operation(operation) {
                Operation::Communicate(offers) => {
                    for (index, offer) in offers.iter().enumerate() {
                        let place = offer.place();
                        if !offer.is_send() {
                            let sends = self.takeable(operation.process, offer);
                            moves.extend(
                                sends.into_iter().map(|send| Move { partner: Some(send), ..alone(index) }),
                            );
                        } else if self
                            .program
                            .capacity(place)
                            .is_none_or(|room| self.contents(place).len() < room)
                        {
                            moves.push(alone(index));
                        }
                    }
                }
                Operation::Join(other) if !self.has_exited(*other) => {}
                _ => moves.push(alone(0)),
            }
        }
        moves
    }

    fn has_exited(&self, process: usize) -> bool {
        let code = &self.program.processes[process];
        self.clocks[process][process] == code.len() && code.last() == Some(&Operation::Exit)
    }

    fn takeable(&self, receiver: usize, receive: &Offer) -> Vec<(OperationId, usize)> {
        if self.program.capacity(receive.place()) == Some(0) {
            let mut sends = Vec::new();
            for other in self.standing().filter(|other| other.process != receiver) {
                let offers = self.program.operation(other).offers().iter().enumerate();
                sends.extend(
                    offers.filter(|(_, send)| receive.accepts(other.process, send)).map(|(n, _)| (other, n)),
                );
            }
            return sends;
        }
        let mut matching = self.contents(receive.place());
        matching.retain(|send| {
            self.chosen(send).is_some_and(|offer| receive.accepts(send.operation.process, offer))
        });
        let overtakes = |send: &Executed, other: &Executed| {
            other.operation != send.operation && other.operation.index < send.clock[other.operation.process]
        };
        let first = matching.iter().filter(|send| !matching.iter().any(|other| overtakes(send, other)));
        first.map(|send| (send.operation, send.offer)).collect()
    }

    /// Takes a move, which must be one of `enabled()`.
    pub fn apply(&mut self, step: Move) {
        let Move { operation, offer, partner } = step;
        let process = operation.process;
        self.moves.push(step);
        self.clocks[process][process] += 1;
        if let Some((send, offer)) = partner {
            if let Some(sent) = self.history.iter_mut().find(|executed| executed.operation == send) {
                sent.partner = Some(operation);
                merge(&mut self.clocks[process], &sent.clock);
            } else {
                self.clocks[send.process][send.process] += 1;
                self.learn(process, send.process);
                self.learn(send.process, process);
                let clock = self.clocks[process].clone();
                self.history.push(Executed { operation: send, offer, partner: Some(operation), clock });
            }
        }
        match *self.program.operation(operation) {
            Operation::Spawn(child) => {
                self.started[child] = true;
                self.learn(child, process);
            }
            Operation::Join(other) => self.learn(process, other),
            _ => {}
        }
        let clock = self.clocks[process].clone();
        self.history.push(Executed { operation, offer, partner: partner.map(|(send, _)| send), clock });
    }

    fn learn(&mut self, process: usize, from: usize) {
        let clock = self.clocks[from].clone();
        merge(&mut self.clocks[process], &clock);
    }

    /// Goes on at random, until no move is left or for `most` moves.
    pub fn run(mut self, seed: u64, most: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..most {
            let Some(step) = random.choice(self.enabled()) else { break };
            self.apply(step);
        }
        self
    }

    /// Visits this state and every one that any schedule reaches from it. Schedules that differ only in the order of
    /// the same moves reach the same state, which is visited once.
    pub fn explore(&self, mut visit: impl FnMut(&State<'p>)) {
        let mut seen = HashSet::new();
        let mut pending = vec![self.clone()];
        while let Some(state) = pending.pop() {
            visit(&state);
            for step in state.enabled() {
                let mut key = state.moves.clone();
                key.push(step);
                key.sort_unstable();
                if seen.insert(key) {
                    let mut next = state.clone();
                    next.apply(step);
                    pending.push(next);
                }
            }
        }
    }
}

fn merge(clock: &mut [usize], other: &[usize]) {
    clock.iter_mut().zip(other).for_each(|(mine, theirs)| *mine = (*mine).max(*theirs));
}
