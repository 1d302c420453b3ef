//! Sends, receives and the questions that can be asked of a channel.

use std::ops::RangeInclusive;
use std::sync::Arc;

use heddle_model::{Exchange, Expr, Note, Operator, Place, Role, Statement};

use super::Lowerer;
use super::channels::{Route, Routes};
use super::statements::Alternative;
use crate::Fallible;
use crate::census::Guess;
use crate::outline::types::too_large;
use crate::syntax::ast::{ChannelQuery, Expression, ExpressionKind, Receive, ReceiveArgument, Reference};
use crate::syntax::limits;

/// A queue of up to this many values is moved up without a loop.
const LONGEST_UNROLLED: u32 = 12;

const MISSING: &str = "the channel was never set, or its process is gone";
const WRONG_FIELDS: &str = "the channel's messages do not have {} fields";
const RENDEZVOUS_POLL: &str = "a rendezvous channel holds no message to look at";

/// What a receive does with one field.
pub enum Pattern {
    Ignore,
    Match(Expr),
    Assign(Place),
}

impl Lowerer<'_> {
    fn flatten(&mut self, reference: &Reference) -> Fallible<Vec<Place>> {
        let access = self.access(reference)?;
        if access.symbol.shape.values() > limits::MESSAGE_FIELDS {
            return Err(too_large(&access.symbol.name, "fields in a message", limits::MESSAGE_FIELDS));
        }
        self.grow(access.symbol.shape.values() as usize / 4)?;
        Ok(access.scalars())
    }

    fn message(&mut self, arguments: &[Expression]) -> Fallible<Vec<Expr>> {
        let mut values = Vec::new();
        for argument in arguments {
            match &*argument.kind {
                ExpressionKind::Reference(reference) if self.is_variable(reference) => {
                    values.extend(self.flatten(reference)?.into_iter().map(|place| self.load(place)));
                }
                _ => values.push(self.expression(argument)?),
            }
        }
        Ok(values)
    }

    pub(super) fn patterns(&mut self, arguments: &[ReceiveArgument]) -> Fallible<Vec<Pattern>> {
        let mut patterns = Vec::new();
        for argument in arguments {
            match argument {
                ReceiveArgument::Match(value) => patterns.push(Pattern::Match(self.expression(value)?)),
                ReceiveArgument::Reference(reference) if reference.bare() == Some("_") => {
                    patterns.push(Pattern::Ignore)
                }
                ReceiveArgument::Reference(reference) if reference.bare() == Some("_priority") => {
                    patterns.push(self.own_priority(reference)?.map_or(Pattern::Ignore, Pattern::Assign))
                }
                ReceiveArgument::Reference(reference) if self.mtype(reference).is_some() => {
                    patterns.push(Pattern::Match(self.read(reference)?));
                }
                ReceiveArgument::Reference(reference) => {
                    patterns.extend(self.flatten(reference)?.into_iter().map(Pattern::Assign))
                }
            }
        }
        Ok(patterns)
    }

    /// An alternative for each route that `operation` accepts, and one that reports the others.
    /// The channel's messages must have a number of fields within `fields`.
    fn operate(
        &mut self,
        routes: Routes,
        fields: RangeInclusive<usize>,
        exchange: impl Fn(&Route, Expr) -> Exchange,
        mut operation: impl FnMut(&mut Self, &Route) -> Result<Alternative, &'static str>,
    ) -> Vec<Alternative> {
        let Routes { prelude, routes, is_missing } = routes;
        let (mut alternatives, mut misuses) = (Vec::new(), vec![(MISSING, vec![is_missing])]);
        let (count, mut misfits) = (*fields.start() as u32, Vec::new());
        for route in routes {
            let fits = fields.contains(&route.pool.fields.len());
            if !fits && !self.census.has_misfits {
                misfits.push(route.condition);
                continue;
            }
            match operation(self, &route) {
                Ok(mut alternative) => {
                    // As in Spin, this is an error only once the statement is executable.
                    if !fits {
                        let abort = self.abort(WRONG_FIELDS, count.into());
                        alternative = match alternative.role {
                            Role::Offer(_) => Alternative::new(Expr::TRUE, abort),
                            role => Alternative { role, ..Alternative::new(alternative.guard, abort) },
                        };
                    }
                    let channel = route.condition.clone().choose(route.handle(), Expr::Constant(-1));
                    let exchange = Some(Arc::new(exchange(&route, channel.after(prelude.clone()))));
                    let guard = route.condition.and(alternative.guard).after(prelude.clone());
                    alternatives.push(Alternative { guard, exchange, ..alternative });
                }
                Err(message) => match misuses.iter_mut().find(|(known, _)| *known == message) {
                    Some((_, conditions)) => conditions.push(route.condition),
                    None => misuses.push((message, vec![route.condition])),
                },
            }
        }
        // The checks come first in a guard that never holds, so that they are made even where
        // the process itself could only accept an offer.
        let mut checks = prelude;
        let must_check = alternatives.iter().all(|alternative| matches!(alternative.role, Role::Accept(_)));
        let prelude_length = checks.len();
        for (message, conditions) in misuses {
            checks.extend(Statement::when(Expr::any(conditions), self.abort(message, Expr::FALSE)));
        }
        if !misfits.is_empty() {
            checks.extend(Statement::when(Expr::any(misfits), self.refute(Guess::Fields)));
        }
        let faults = |check: &Statement| matches!(check, Statement::Let(_, value) if value.has_effects());
        if checks.len() > prelude_length || must_check && checks.iter().any(faults) {
            alternatives.insert(0, Alternative::new(Expr::FALSE.after(checks), Vec::new()));
        }
        alternatives
    }

    pub(super) fn send(
        &mut self,
        channel: &Reference,
        sorted: bool,
        arguments: &[Expression],
        indivisible: bool,
    ) -> Fallible<Vec<Alternative>> {
        let questions = self.channels.questions;
        let (routes, values) = (self.routes(channel)?, self.message(arguments)?);
        let plain = !sorted && self.channels.questions == questions;
        let exchange = |route: &Route, channel| {
            let fields = truncated(&values, route).map(Some).collect();
            Exchange { sends: true, channel, within: route.handles(), fields, searches: sorted }
        };
        Ok(self.operate(routes, values.len()..=values.len(), exchange, |this, route| {
            match (route.length(), fitted(&values, route)) {
                (Some(length), values) => {
                    let queueing = route.queueing(true).filter(|_| plain);
                    Ok(Alternative { queueing, ..this.enqueue(route, length, sorted, values) })
                }
                (None, _) if indivisible => Err("a rendezvous send cannot be part of a `d_step`"),
                (None, values) => {
                    let mut publish = Vec::from_iter(
                        this.channels.offered.map(|offered| Place::scalar(offered).store(route.handle())),
                    );
                    publish.extend(
                        values
                            .iter()
                            .enumerate()
                            .map(|(field, value)| route.field(field, Expr::FALSE).store(value.clone())),
                    );
                    let effect = vec![this.note_message(Note::Send, route, Expr::FALSE)];
                    let role = Role::Offer(route.handles());
                    Ok(Alternative { role, ..Alternative::new(Expr::TRUE.after(publish), effect) })
                }
            }
        }))
    }

    fn enqueue(&mut self, route: &Route, length: Place, sorted: bool, values: &[Expr]) -> Alternative {
        let (capacity, mut effect) = (route.pool.ty.capacity, Vec::new());
        let values: Vec<Expr> = truncated(values, route).map(|value| self.hold(value, &mut effect)).collect();
        let mut position = self.hold(length.clone().load(), &mut effect);
        let longer = position.clone().plus(1);
        if sorted && capacity > 1 {
            let (end, place, source) = (position, self.model().temporary(), self.model().temporary());
            position = Expr::Temporary(place);
            let is_greater = values.iter().enumerate().rev().fold(Expr::FALSE, |later, (field, value)| {
                let held = route.field(field, position.clone()).load();
                held.clone().equals(value.clone()).choose(later, held.apply(Operator::Greater, value.clone()))
            });
            effect.extend(search(place, end.clone(), is_greater));
            let from = Expr::Temporary(source);
            let mut step_back = vec![Statement::Let(source, from.clone().plus(-1))];
            step_back.extend(copy(route, from.clone(), from.clone().plus(1)));
            effect.extend([
                Statement::Let(source, end),
                Statement::While(from.apply(Operator::Greater, position.clone()), step_back),
            ]);
        }
        effect.extend(
            values
                .into_iter()
                .enumerate()
                .map(|(field, value)| route.field(field, position.clone()).store(value)),
        );
        effect.push(length.clone().store(longer));
        effect.push(self.note_message(Note::Send, route, position.clone()));
        effect.extend(self.monitor_event(true, route, &position));
        Alternative::new(length.load().apply(Operator::Less, capacity), effect)
    }

    pub(super) fn receive(&mut self, receive: &Receive, keep: bool) -> Fallible<Vec<Alternative>> {
        let questions = self.channels.questions;
        let (routes, patterns) = (self.routes(&receive.channel)?, self.patterns(&receive.arguments)?);
        let plain = !keep && !receive.random && self.channels.questions == questions;
        // A copy may leave out the last fields.
        let fields = patterns.len()..=if keep { usize::MAX } else { patterns.len() };
        let exchange = |route: &Route, channel| {
            let fields = fitted(&patterns, route).iter().map(|pattern| match pattern {
                Pattern::Match(value) => Some(value.clone()),
                Pattern::Ignore | Pattern::Assign(_) => None,
            });
            Exchange {
                sends: false,
                channel,
                within: route.handles(),
                fields: fields.collect(),
                searches: receive.random,
            }
        };
        Ok(self.operate(routes, fields, exchange, |this, route| {
            let patterns = fitted(&patterns, route);
            let (role, guard, position) = match (route.length(), this.channels.offered) {
                (None, Some(offered)) if !keep => {
                    let is_offered = Place::scalar(offered).load().equals(route.handle());
                    (
                        Role::Accept(route.handles()),
                        is_offered.and(matches(route, patterns, &Expr::FALSE)),
                        Expr::FALSE,
                    )
                }
                (None, _) => return Err(RENDEZVOUS_POLL),
                (Some(length), _) => {
                    let (guard, position) = this.find_message(route, length, receive.random, patterns);
                    (Role::Alone, guard, position)
                }
            };
            let mut effect = vec![this.note_message(Note::Receive { keep }, route, position.clone())];
            if role != Role::Alone {
                effect.extend(this.monitor_event(true, route, &position));
            }
            effect.extend(this.monitor_event(false, route, &position));
            for (field, pattern) in patterns.iter().enumerate() {
                if let Pattern::Assign(target) = pattern {
                    effect.push(target.clone().store(route.field(field, position.clone()).load()));
                }
            }
            if let Some(length) = route.length().filter(|_| !keep) {
                effect.extend(this.dequeue(route, length, position));
            }
            let queueing = route.queueing(false).filter(|_| plain);
            Ok(Alternative { role, queueing, ..Alternative::new(guard, effect) })
        }))
    }

    /// Whether there is a message to take, and then where it is.
    fn find_message(
        &mut self,
        route: &Route,
        length: Place,
        random: bool,
        patterns: &[Pattern],
    ) -> (Expr, Expr) {
        if !random || route.pool.ty.capacity == 1 {
            return (
                length.load().apply(Operator::Greater, 0).and(matches(route, patterns, &Expr::FALSE)),
                Expr::FALSE,
            );
        }
        let place = self.model().temporary();
        let position = Expr::Temporary(place);
        let search = search(place, length.clone().load(), matches(route, patterns, &position));
        (position.clone().apply(Operator::Less, length.load()).after(search.into()), position)
    }

    /// Free places hold zeros, so that a message leaves nothing behind.
    fn dequeue(&mut self, route: &Route, length: Place, position: Expr) -> Vec<Statement> {
        let (capacity, fields, mut statements) =
            (route.pool.ty.capacity, route.pool.fields.len(), Vec::new());
        let shorter = self.hold(length.clone().load().plus(-1), &mut statements);
        let last = if position == Expr::FALSE && (capacity - 1) * fields as u32 <= LONGEST_UNROLLED {
            statements.extend((1..capacity).flat_map(|from| copy(route, from.into(), (from - 1).into())));
            (capacity - 1).into()
        } else {
            let counter = self.model().temporary();
            let step = copy(route, Expr::Temporary(counter).plus(1), Expr::Temporary(counter));
            statements.extend(Statement::count(counter, position, shorter.clone(), step));
            shorter.clone()
        };
        statements.extend((0..fields).map(|field| route.field(field, last.clone()).store(0)));
        statements.push(length.store(shorter));
        statements
    }

    fn note_message(&mut self, note: Note, route: &Route, position: Expr) -> Statement {
        let fields = (0..route.pool.fields.len()).map(|field| route.field(field, position.clone()).load());
        let values = [route.handle(), position.clone()].into_iter().chain(fields).collect();
        self.note(note, values)
    }

    /// The value for whichever channel the reference leads to.
    fn ask(
        &mut self,
        channel: &Reference,
        mut value: impl FnMut(&mut Self, &Route) -> Expr,
    ) -> Fallible<Expr> {
        let Routes { prelude, routes, .. } = self.routes(channel)?;
        self.grow(routes.len())?;
        self.channels.questions += 1;
        let missing = Expr::FALSE.after(self.abort(MISSING, Expr::FALSE));
        Ok(routes
            .into_iter()
            .fold(missing, |rest, route| route.condition.clone().choose(value(self, &route), rest))
            .after(prelude))
    }

    pub(super) fn query(&mut self, query: ChannelQuery, channel: &Reference) -> Fallible<Expr> {
        self.ask(channel, |_, route| {
            let (length, room) =
                (route.length().map_or(Expr::FALSE, Place::load), route.pool.ty.capacity.max(1));
            match query {
                ChannelQuery::Length => length,
                ChannelQuery::Empty => length.equals(0),
                ChannelQuery::NotEmpty => length.apply(Operator::Greater, 0),
                ChannelQuery::Full => length.equals(room),
                ChannelQuery::NotFull => length.apply(Operator::Less, room),
            }
        })
    }

    /// A poll may leave out the last fields, and may name more so long as it compares none of them.
    pub(super) fn poll(&mut self, receive: &Receive) -> Fallible<Expr> {
        let patterns = self.patterns(&receive.arguments)?;
        self.ask(&receive.channel, |this, route| {
            let Some(length) = route.length() else {
                return Expr::FALSE.after(this.abort(RENDEZVOUS_POLL, Expr::FALSE));
            };
            let (within, surplus) = patterns.split_at(fitted(&patterns, route).len());
            let (found, _) = this.find_message(route, length, receive.random, within);
            if !surplus.iter().any(|pattern| matches!(pattern, Pattern::Match(_))) {
                return found;
            }
            found.and(Expr::FALSE.after(this.abort(WRONG_FIELDS, (patterns.len() as u32).into())))
        })
    }
}

/// The arguments for which the channel has fields.
fn fitted<'a, T>(arguments: &'a [T], route: &Route) -> &'a [T] {
    &arguments[..arguments.len().min(route.pool.fields.len())]
}

/// The values as the channel's fields hold them.
fn truncated(values: &[Expr], route: &Route) -> impl Iterator<Item = Expr> {
    values.iter().zip(&route.pool.ty.fields).map(|(value, field)| value.clone().truncated(field.width))
}

pub fn matches(route: &Route, patterns: &[Pattern], position: &Expr) -> Expr {
    Expr::all(patterns.iter().enumerate().filter_map(|(field, pattern)| match pattern {
        Pattern::Match(value) => Some(route.field(field, position.clone()).load().equals(value.clone())),
        Pattern::Ignore | Pattern::Assign(_) => None,
    }))
}

/// Leaves in the temporary the first position at which `found` holds, or else `end`.
fn search(temporary: u32, end: Expr, found: Expr) -> [Statement; 2] {
    let position = Expr::Temporary(temporary);
    let goes_on = position.clone().apply(Operator::Less, end).and(!found);
    [
        Statement::Let(temporary, Expr::FALSE),
        Statement::While(goes_on, vec![Statement::Let(temporary, position.plus(1))]),
    ]
}

fn copy(route: &Route, from: Expr, to: Expr) -> Vec<Statement> {
    (0..route.pool.fields.len())
        .map(|field| route.field(field, to.clone()).store(route.field(field, from.clone()).load()))
        .collect()
}
