//! Generates the function that moves one process: choices, handshakes and atomic sequences.
//!
//! Each executable transition copies the source state and changes the copy. While the process
//! stays exclusive and has just one way to go on, it goes on in that copy. Where it has several,
//! makes an offer, or has looped for long, it emits the copy as pending, to be resumed later.

use super::builder::{Builder, OnFault};
use super::{Generator, Purpose, Style};
use crate::code::{Area, Label, Operand, Operation, Register, Sight};
use crate::machine::Header;
use crate::{Expr, Location, LocationId, Node, Operator, Process, ProcessId, Role, Statement, Transition};

/// How many loop passes are made in place before the caller gets a chance to notice a cycle.
const FUEL: i32 = 4096;
/// An offer with more possible takers than this goes through one shared function.
const MOST_DIRECT_TAKERS: usize = 3;

/// The largest transition, and state, for which a successor is built before it is known to exist.
const MOST_VENTURED_NODES: usize = 24;
const MOST_VENTURED_WORDS: usize = 4;

/// Where execution goes once the successor that is being built has been emitted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Return {
    To(Label),
    /// To the label whose number is in a register.
    Computed,
}

/// How a location is left when the process reaches it exclusively.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    /// By the first executable transition.
    First,
    /// The same, unless two of that many leading guards hold.
    FirstIfSingle(usize),
    Pending,
}

struct Mover<'b, 'g, 'a> {
    builder: &'b mut Builder<'g, 'a>,
    id: ProcessId,
    process: &'a Process,
    accepting: bool,
    /// For each location, the code that goes on from it in place, and where that returns to.
    onward: Vec<Option<(Label, Return)>>,
    returns: Vec<Label>,
    dispatch: Label,
    loop_heads: Vec<bool>,
    return_number: Register,
    fuel: Register,
    /// The value of `Timeout`, which lasts to the end of an indivisible step.
    timeout: Register,
}

/// With `accepting`, generates the transitions that accept an offer; otherwise all the others.
pub(super) fn step(builder: &mut Builder, id: ProcessId, accepting: bool) {
    let process = &builder.generator.model.processes[id];
    // Every cycle has a transition that does not lead to a later location.
    let mut loop_heads = vec![false; process.locations.len()];
    for (at, location) in LocationId::each(&process.locations) {
        for transition in location.transitions.iter().filter(|transition| transition.exclusive) {
            loop_heads[transition.target.index()] |= transition.target <= at;
        }
    }
    let mut mover = Mover {
        id,
        process,
        accepting,
        onward: vec![None; process.locations.len()],
        returns: Vec::new(),
        dispatch: builder.label(),
        loop_heads,
        return_number: builder.variable(),
        fuel: builder.variable(),
        timeout: builder.variable(),
        builder,
    };
    mover.generate();
}

fn choice(location: &Location) -> Choice {
    let transitions = &location.transitions;
    if transitions.iter().any(|transition| matches!(transition.role, Role::Offer(_))) {
        return Choice::Pending;
    }
    let overlaps = |index: &usize| {
        let transition = &transitions[*index];
        transition.role == Role::Alone
            && transition.yields_from != Some(0)
            && transitions[..*index]
                .iter()
                .rev()
                .find(|earlier| earlier.role == Role::Alone)
                .map(|earlier| earlier.rank)
                == Some(transition.rank)
    };
    match (1..transitions.len()).rev().find(overlaps) {
        None => Choice::First,
        Some(last) if transitions[..=last].iter().any(Transition::is_unguarded) => Choice::Pending,
        Some(last) => Choice::FirstIfSingle(last + 1),
    }
}

impl<'a> Mover<'_, '_, 'a> {
    fn stepwise(&self) -> bool {
        self.builder.generator.style == Style::Stepwise
    }

    fn takes(&self, transition: &Transition) -> bool {
        matches!(transition.role, Role::Accept(_)) == self.accepting
    }

    fn generate(&mut self) {
        let (done, rests) = (self.builder.label(), self.process.resting_places());
        let mut roots = Vec::new();
        let targets = LocationId::each(&self.process.locations).map(|(at, location)| {
            let resumed = self.stepwise() || self.loop_heads[at.index()] || choice(location) != Choice::First;
            if !(rests[at.index()] || resumed) || !location.transitions.iter().any(|step| self.takes(step)) {
                return done;
            }
            roots.push((at, self.builder.label()));
            roots[roots.len() - 1].1
        });
        let targets = targets.collect();
        let value = self.builder.location(self.id);
        self.builder.push(Operation::Switch { value, targets, default: done });
        for (at, label) in roots {
            self.builder.place(label);
            self.options(&self.process.locations[at], done);
        }
        for at in 0..self.onward.len() {
            if let Some((label, back)) = self.onward[at] {
                self.builder.place(label);
                self.go_on(LocationId(at as u32), back);
            }
        }
        if self.onward.iter().flatten().any(|(_, back)| *back == Return::Computed) {
            self.builder.place(self.dispatch);
            let (value, targets) = (Operand::Register(self.return_number), self.returns.as_slice().into());
            self.builder.push(Operation::Switch { value, targets, default: done });
        }
        self.builder.place(done);
    }

    fn announce(&mut self, transition: &Transition) {
        let sight = if self.accepting { Sight::Accept } else { Sight::Attempt };
        self.builder.observe(sight(transition.steps[0]), &[]);
    }

    fn gate(&mut self, location: &Location, closed: Label) {
        if !location.inside_step && self.process.is_gated() {
            self.builder.jump_unless_holds(&self.process.provided, closed);
            self.builder.jump_if_holds(&self.process.preempted, closed);
        }
    }

    /// Takes, from the source state, each executable transition of a location.
    fn options(&mut self, location: &'a Location, done: Label) {
        let transitions = &location.transitions;
        let options: Vec<_> = transitions.iter().enumerate().filter(|(_, step)| self.takes(step)).collect();
        let mut rank = options[0].1.rank;
        // One more than the position of the latest transition that was executable.
        let ordered = options[1..].iter().any(|(_, step)| step.rank != rank || step.yields_from.is_some());
        let fired = ordered.then(|| self.builder.variable());
        if let Some(fired) = fired {
            self.builder.set(fired, Operand::Constant(0));
        }
        (self.builder.state, self.builder.timeout) = (Area::Source, None);
        self.builder.on_fault = OnFault::Abort(done);
        if self.process.is_gated() {
            self.announce(options[0].1);
        }
        self.gate(location, done);
        for (position, transition) in options {
            let (next, faulted) = (self.builder.label(), self.builder.label());
            if let Some(fired) = fired.map(Operand::Register) {
                if std::mem::replace(&mut rank, transition.rank) != transition.rank {
                    self.builder.jump_if(fired, done);
                }
                if let Some(first) = transition.yields_from {
                    self.builder.require(Operator::LessOrEqual, fired, first as i32, next);
                }
            }
            let fire = |builder: &mut Builder| {
                if let Some(fired) = fired {
                    builder.set(fired, Operand::Constant(position as i32 + 1));
                }
            };
            (self.builder.state, self.builder.timeout) = (Area::Source, None);
            self.builder.on_fault = OnFault::Abort(if ordered { faulted } else { next });
            self.builder.temporaries.clear();
            if !ordered && self.is_cheap(transition) {
                self.venture(transition);
                self.builder.place(next);
                continue;
            }
            self.announce(transition);
            self.builder.jump_unless_holds(&transition.guard, next);
            if let Role::Offer(channels) = &transition.role {
                self.offer(transition, channels, next);
                fire(self.builder);
            } else {
                fire(self.builder);
                self.builder.begin_successor(Area::Target);
                self.start(transition, next);
            }
            if ordered && (transition.guard.has_effects() || !transition.effect.is_empty()) {
                self.builder.jump(next);
                self.builder.place_label(faulted, true);
                fire(self.builder);
            }
            self.builder.place(next);
        }
        self.builder.jump(done);
    }

    /// Whether performing the transition in vain is harmless, and costs less than a guard that the
    /// processor predicts wrongly.
    fn is_cheap(&self, transition: &Transition) -> bool {
        let Generator { model, layout, .. } = *self.builder.generator;
        let (mut nodes, mut harmless) = (0, true);
        transition.visit(&mut |node| {
            nodes += 1;
            harmless &= match node {
                // A computed index is in range only under the guard.
                Node::Expr(Expr::Load(place)) => place.index.constant().is_some(),
                Node::Statement(Statement::Store(place, _)) => {
                    place.index.constant().is_some() && model.variables[place.variable].in_state()
                }
                Node::Expr(Expr::Binary(operator, ..)) => {
                    !matches!(operator, Operator::Divide | Operator::Remainder)
                }
                Node::Expr(expression) => {
                    matches!(expression, Expr::Constant(_) | Expr::Choose(_) | Expr::At(..))
                }
                Node::Statement(_) => false,
            };
        });
        let is_small = nodes <= MOST_VENTURED_NODES && layout.words() <= MOST_VENTURED_WORDS;
        let is_plain = transition.role == Role::Alone && !transition.exclusive && !transition.is_unguarded();
        harmless && is_small && is_plain && !self.stepwise()
    }

    /// Builds the successor without a branch, and keeps it if the guard holds.
    fn venture(&mut self, transition: &Transition) {
        let builder = &mut *self.builder;
        let holds = builder.evaluate(&transition.guard.clone().truth());
        builder.flag_if(builder.generator.frame.taken, transition.steps[0].0, holds);
        builder.begin_successor(Area::Target);
        builder.execute(&transition.effect);
        builder.arrive(self.id, transition.target);
        builder.push(Operation::Emit { tag: self.id.0, extra: Operand::Constant(0), count: holds });
    }

    /// Falls through if the offer was taken.
    fn offer(&mut self, transition: &Transition, channels: &std::ops::Range<u32>, untaken: Label) {
        let builder = &mut *self.builder;
        let mut takers = builder.generator.listeners(channels);
        takers.retain(|(taker, _)| *taker != self.id);
        let direct = takers.len() <= MOST_DIRECT_TAKERS;
        let mut ready = Vec::new();
        if direct {
            ready.extend(takers.iter().map(|(taker, locations)| builder.is_at(*taker, locations)));
            let any = ready.iter().copied().reduce(|any, one| builder.binary(Operator::BitOr, any, one));
            builder.require(Operator::NotEqual, any.unwrap_or(Operand::Constant(0)), 0, untaken);
        }
        builder.begin_successor(Area::Spare);
        builder.execute(&transition.effect);
        builder.arrive(self.id, transition.target);
        builder.store(Area::Frame, builder.generator.slots.sender, Operand::Constant(self.id.0 as i32 + 1));
        let taken = match &takers[..] {
            _ if !direct => builder.call(Purpose::Broadcast(channels.clone()), Area::Spare),
            [(only, _)] => builder.call(Purpose::Accept(*only), Area::Spare),
            _ => {
                let taken = builder.variable();
                builder.set(taken, Operand::Constant(0));
                for ((taker, _), ready) in takers.iter().zip(ready) {
                    let skip = builder.label();
                    builder.require(Operator::NotEqual, ready, 0, skip);
                    let emitted = builder.call(Purpose::Accept(*taker), Area::Spare);
                    let any = builder.binary(Operator::BitOr, Operand::Register(taken), emitted);
                    builder.set(taken, any);
                    builder.place(skip);
                }
                Operand::Register(taken)
            }
        };
        builder.require(Operator::NotEqual, taken, 0, untaken);
        builder.flag(builder.generator.frame.taken, transition.steps[0].0);
    }

    /// Performs the first transition of a successor.
    fn start(&mut self, transition: &Transition, next: Label) {
        if transition.exclusive {
            if self.builder.generator.uses_timeout {
                let timeout = self.builder.evaluate(&Expr::Timeout);
                self.builder.set(self.timeout, timeout);
            }
            if !self.stepwise() {
                self.builder.set(self.fuel, Operand::Constant(FUEL));
                self.builder.set(self.return_number, Operand::Constant(self.returns.len() as i32));
                self.returns.push(next);
                self.plan(transition.target, Return::To(next));
            }
        }
        self.perform(transition, next);
    }

    /// Notes that the code which goes on from this location may have to return there.
    fn plan(&mut self, start: LocationId, back: Return) {
        let mut waiting = vec![(start, back)];
        while let Some((at, back)) = waiting.pop() {
            let planned = match self.onward[at.index()] {
                None => (self.builder.label(), back),
                Some((_, known)) if known == back || known == Return::Computed => continue,
                Some((label, _)) => (label, Return::Computed),
            };
            self.onward[at.index()] = Some(planned);
            let location = &self.process.locations[at];
            if choice(location) != Choice::Pending {
                let onward =
                    location.transitions.iter().filter(|step| step.exclusive && step.role == Role::Alone);
                waiting.extend(onward.map(|step| (step.target, planned.1)));
            }
        }
    }

    fn perform(&mut self, transition: &Transition, back: Label) {
        self.builder.flag(self.builder.generator.frame.taken, transition.steps[0].0);
        self.builder.execute(&transition.effect);
        match self.onward[transition.target.index()] {
            _ if !transition.exclusive => self.finish(transition.target, back),
            Some((label, _)) => self.builder.jump(label),
            None => self.suspend(transition.target, back),
        }
    }

    fn sender(&mut self) -> Operand {
        match self.accepting {
            true => self.builder.load(Area::Frame, self.builder.generator.slots.sender),
            false => Operand::Constant(0),
        }
    }

    fn finish(&mut self, at: LocationId, back: Label) {
        self.builder.arrive(self.id, at);
        let sender = self.sender();
        self.builder.emit_finished(self.id, sender);
        self.builder.jump(back);
    }

    fn suspend(&mut self, at: LocationId, back: Label) {
        self.builder.arrive(self.id, at);
        let mut extra = self.sender();
        if self.builder.generator.uses_timeout && self.process.locations[at].inside_step {
            let timeout = Operand::Register(self.timeout);
            let flag = self.builder.binary(Operator::Multiply, timeout, Operand::Constant(Header::TIMEOUT));
            extra = self.builder.binary(Operator::BitOr, extra, flag);
        }
        self.builder.emit_pending(self.id, extra);
        self.builder.jump(back);
    }

    /// Goes on, in the successor itself, from a location that was reached exclusively.
    fn go_on(&mut self, at: LocationId, back: Return) {
        let back = match back {
            Return::To(label) => label,
            Return::Computed => self.dispatch,
        };
        let location = &self.process.locations[at];
        let choice = choice(location);
        self.builder.state = Area::Target;
        if choice == Choice::Pending {
            return self.suspend(at, back);
        }
        if self.builder.generator.uses_timeout {
            if !location.inside_step {
                self.builder.set(self.timeout, Operand::Constant(0));
            }
            self.builder.timeout = Some(Operand::Register(self.timeout));
        }
        if self.builder.generator.observed[self.id.index()] {
            self.builder.set_location(self.id, at);
        }
        let (pending, blocked) = (self.builder.label(), self.builder.label());
        if self.loop_heads[at.index()] {
            let left =
                self.builder.binary(Operator::Subtract, Operand::Register(self.fuel), Operand::Constant(1));
            self.builder.set(self.fuel, left);
            self.builder.require(Operator::Greater, left, 0, pending);
        }
        self.builder.on_fault = OnFault::Abort(back);
        self.gate(location, blocked);
        let alone = |transition: &&Transition| transition.role == Role::Alone;
        if let Choice::FirstIfSingle(contenders) = choice {
            self.builder.on_fault = OnFault::Retry(pending);
            let mut count = Operand::Constant(0);
            for transition in location.transitions[..contenders].iter().filter(alone) {
                let holds = self.builder.evaluate(&transition.guard.clone().truth());
                count = self.builder.binary(Operator::Add, count, holds);
            }
            self.builder.require(Operator::LessOrEqual, count, 1, pending);
            self.builder.on_fault = OnFault::Abort(back);
        }
        let mut may_block = true;
        for transition in location.transitions.iter().filter(alone) {
            let next = self.builder.label();
            self.builder.temporaries.clear();
            self.builder.jump_unless_holds(&transition.guard, next);
            self.perform(transition, back);
            if transition.is_unguarded() {
                may_block = false;
                break;
            }
            self.builder.place(next);
        }
        if may_block || self.process.is_gated() {
            self.builder.place(blocked);
            self.finish(at, back);
        }
        if choice != Choice::First || self.loop_heads[at.index()] {
            self.builder.place(pending);
            self.suspend(at, back);
        }
    }
}
