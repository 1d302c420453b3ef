//! `trace` and `notrace` blocks: automata that follow the operations on some channels.

use heddle_model::{Expr, FaultKind, Marks, Place, Statement, Storage, VariableId, Width};

use super::Lowerer;
use super::channel_operations::{Pattern, matches};
use super::channels::Route;
use crate::outline::Role;
use crate::outline::elements::Kind;
use crate::syntax::ast::{Expression, ExpressionKind, ReceiveArgument, StatementKind};
use crate::{Fallible, fail};

pub struct Monitor {
    /// Holds a location of the block, or 0 once it has ended.
    position: VariableId,
    is_negated: bool,
    events: Vec<Event>,
}

struct Event {
    from: u32,
    to: u32,
    sends: bool,
    handle: u32,
    patterns: Vec<Pattern>,
}

impl Lowerer<'_> {
    pub(super) fn prepare_monitor(&mut self) -> Fallible {
        let Some(template) = &self.outline.monitor else { return Ok(()) };
        let (flow, elements, mut events) = (&template.flow, &template.elements, Vec::new());
        for (from, point) in flow.each() {
            for way in &point.options {
                let element = &elements.all[way.element];
                self.move_to(None, 0, element.span, &element.text);
                let (sends, channel, patterns) = match &element.kind {
                    Kind::End => continue,
                    Kind::Action(StatementKind::Send { channel, arguments, .. }) => {
                        (true, channel, self.patterns(&arguments.iter().map(as_pattern).collect::<Vec<_>>())?)
                    }
                    Kind::Action(StatementKind::Receive { receive, .. }) => {
                        (false, &receive.channel, self.patterns(&receive.arguments)?)
                    }
                    _ => {
                        return fail(
                            element.span,
                            "each step of a `trace` or `notrace` block is a send or a receive",
                        );
                    }
                };
                let handle = match &self.routes(channel)?.routes[..] {
                    [route] if patterns.len() != route.pool.fields.len() => {
                        return fail(
                            element.span,
                            format!("the channel's messages have {} fields", route.pool.fields.len()),
                        );
                    }
                    [route] if route.condition == Expr::TRUE => route.handle().constant(),
                    _ => None,
                };
                let Some(handle) = handle else {
                    return fail(channel.span, "this must always be the same global channel");
                };
                let ends = matches!(elements.all[way.target].kind, Kind::End);
                let to = if ends { 0 } else { flow.location(way.target).0 };
                events.push(Event { from: from.0, to, sends, handle: handle as u32, patterns });
            }
        }
        let position =
            self.internal("trace", None, 1, Width::holding(flow.points.len() as u32), Storage::State);
        self.model().setup.push(Place::scalar(position).store(1));
        let marks = std::iter::once(Marks::default()).chain(flow.points.iter().map(|point| point.marks));
        self.model().marked = Some((position, marks.collect()));
        self.monitor = Some(Monitor { position, is_negated: template.role == Role::NoTrace, events });
        Ok(())
    }

    /// Shows the monitor a message, while that is at `position` in the channel.
    pub(super) fn monitor_event(&mut self, sends: bool, route: &Route, position: &Expr) -> Vec<Statement> {
        let Some(monitor) = self.monitor.take() else { return Vec::new() };
        let (at, watched) = (Place::scalar(monitor.position), route.handles());
        let events =
            monitor.events.iter().filter(|event| event.sends == sends && watched.contains(&event.handle));
        let mut statements = Vec::new();
        if events.clone().next().is_some() {
            let message = match monitor.is_negated {
                true => "this operation completes the sequence that `notrace` forbids",
                false => "the `trace` block does not allow this operation here",
            };
            let report = Statement::Report(self.fault(FaultKind::Trace, message));
            let unmatched = if monitor.is_negated { at.clone().store(0) } else { report.clone() };
            let is_watched = Expr::any(events.clone().map(|event| route.handle().equals(event.handle)));
            statements = events.rev().fold(Statement::when(is_watched, vec![unmatched]), |rest, event| {
                let expected = at.clone().load().equals(event.from).and(route.handle().equals(event.handle));
                let mut step = vec![at.clone().store(event.to)];
                step.extend((monitor.is_negated && event.to == 0).then(|| report.clone()));
                Statement::branch(expected.and(matches(route, &event.patterns, position)), step, rest)
            });
        }
        self.monitor = Some(monitor);
        statements
    }
}

/// In a block, a send's arguments are matched as a receive's are.
fn as_pattern(argument: &Expression) -> ReceiveArgument {
    match &*argument.kind {
        ExpressionKind::Reference(reference) => ReceiveArgument::Reference(reference.clone()),
        _ => ReceiveArgument::Match(argument.clone()),
    }
}
