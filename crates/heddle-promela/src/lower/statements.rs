//! Statements, and the locations and transitions that they make.

use std::sync::Arc;

use heddle_model::{
    Exchange, Expr, FaultKind, Location, LocationId, Note, Operator, Place, ProcessId, Queueing, Role,
    Statement, Step, StepId, Transition, VariableId,
};

use super::Lowerer;
use crate::outline::elements::{Element, Kind};
use crate::outline::flow::Point;
use crate::outline::{Role as TemplateRole, Template};
use crate::syntax::ast::{ExpressionKind, StatementKind};
use crate::{Fallible, fail};

/// One way for a statement to run. There are several if it may use channels of several types.
#[derive(Clone)]
pub struct Alternative {
    pub role: Role,
    pub guard: Expr,
    pub effect: Vec<Statement>,
    pub queueing: Option<Arc<Queueing>>,
    pub exchange: Option<Arc<Exchange>>,
}

/// An element, as lowered for one process.
#[derive(Clone)]
struct Action {
    step: StepId,
    alternatives: Vec<Alternative>,
}

impl Alternative {
    pub fn new(guard: Expr, effect: Vec<Statement>) -> Self {
        Self { role: Role::Alone, guard, effect, queueing: None, exchange: None }
    }
}

impl Lowerer<'_> {
    pub(super) fn process(&mut self, process: ProcessId) -> Fallible {
        let template = self.instance(process).template;
        let mut actions = Vec::new();
        for element in &template.elements.all {
            self.move_to(Some(process), element.moment, element.span, &element.text);
            let alternatives = self.alternatives(process, element);
            let alternatives = self.recover(alternatives);
            self.grow(alternatives.as_ref().map_or(0, Vec::len))?;
            // Only a jump that can be a step is one, so that the others are not listed as unreached.
            let step = matches!(element.kind, Kind::Action(_) | Kind::Declare(_)).then(|| self.step(process));
            actions.push((step, alternatives));
        }
        let (provided, preempted) = self.gates(process, template)?;
        if self.instance(process).birth.is_none() {
            return Ok(());
        }
        let mut locations = Vec::new();
        for point in &template.flow.points {
            let mut lowered = Vec::new();
            for way in &point.options {
                let (element, (step, alternatives)) =
                    (&template.elements.all[way.element], &mut actions[way.element]);
                self.move_to(Some(process), element.moment, element.span, &element.text);
                let step = *step.get_or_insert_with(|| self.step(process));
                lowered.push(Action { step, alternatives: alternatives.clone().unwrap_or_default() });
            }
            locations.push(self.location(process, template, point, lowered)?);
        }
        let model = self.model();
        let owned = VariableId::each(&model.variables)
            .filter(|(_, variable)| variable.owner == Some(process) && variable.in_state());
        let dead = owned.map(|(id, variable)| (id, 0..variable.length)).collect();
        let process = &mut model.processes[process];
        (process.provided, process.preempted, process.locations[LocationId::ABSENT].dead) =
            (provided, preempted, dead);
        process.locations.extend(locations);
        Ok(())
    }

    fn step(&mut self, process: ProcessId) -> StepId {
        let step = Step { process, site: self.here.site, names_global: self.here.names_global };
        StepId::push(&mut self.output.model.steps, step)
    }

    fn gates(&mut self, process: ProcessId, template: &Template) -> Fallible<(Expr, Expr)> {
        let start = template.elements.all[template.elements.first].moment;
        let provided = template.provided.as_ref().map(|provided| {
            self.move_to(
                Some(process),
                start,
                provided.span,
                &format!("provided ({})", self.sources.written(provided.span)),
            );
            self.expression(provided)
        });
        let provided = provided.transpose().map(|provided| provided.unwrap_or(Expr::TRUE))?;
        if !self.has_priorities || template.role == TemplateRole::Claim {
            return Ok((provided, Expr::FALSE));
        }
        self.move_to(Some(process), start, template.name.span, &template.name.text);
        self.grow(self.instances.len())?;
        Ok((provided, self.is_preempted(process)))
    }

    fn location(
        &mut self,
        process: ProcessId,
        template: &Template,
        point: &Point,
        actions: Vec<Action>,
    ) -> Fallible<Location> {
        let (elements, is_claim) = (&template.elements.all, template.role == TemplateRole::Claim);
        let names_global = actions.iter().any(|action| self.output.model.steps[action.step].names_global);
        let (mut transitions, mut starts) = (Vec::new(), Vec::new());
        for (way, Action { step, alternatives }) in point.options.iter().zip(actions) {
            starts.push(transitions.len());
            let completes_claim = is_claim && matches!(elements[way.target].kind, Kind::End);
            let leaves = completes_claim || matches!(elements[way.element].kind, Kind::End);
            let target = if leaves { LocationId::ABSENT } else { template.flow.location(way.target) };
            for Alternative { role, guard, mut effect, queueing, exchange } in
                alternatives.into_iter().filter(|each| each.guard != Expr::FALSE)
            {
                if completes_claim {
                    self.here.site = self.output.model.steps[step].site;
                    effect.push(Statement::Report(
                        self.fault(FaultKind::Claim, "the claim has reached its end"),
                    ));
                }
                let exclusive = way.exclusive && !leaves && !matches!(role, Role::Offer(_));
                let yields_from = way.yields_from.map(|first| starts[first]);
                transitions.push(Transition {
                    role,
                    exclusive,
                    rank: way.rank,
                    yields_from,
                    queueing,
                    exchange,
                    ..Transition::new(step, guard, effect, target)
                });
            }
        }
        self.grow(transitions.len())?;
        let (element, own) = (&elements[point.element], template.flow.location(point.element));
        let shown = point
            .options
            .last()
            .filter(|_| point.options.len() == 1)
            .map_or(element, |way| &elements[way.element]);
        self.move_to(Some(process), element.moment, shown.span, &shown.text);
        let mut marks = point.marks;
        marks.valid_end |= matches!(element.kind, Kind::End);
        let mut location = Location {
            transitions,
            site: Some(self.here.site),
            inside_step: element.indivisible.is_some(),
            plain: element.is_plain(),
            labelled: element.labelled,
            names_global,
            marks,
            dead: Vec::new(),
        };
        let rank = location.transitions.last().map_or(0, |last| last.rank);
        let mut complain = |location: &mut Location, guard, message, yields_from| {
            let unwritten = Step { process, site: self.site(shown.span, ""), names_global: false };
            let step = StepId::push(&mut self.model().steps, unwritten);
            let transition = Transition::new(step, guard, self.abort(message, Expr::FALSE), own);
            location.transitions.push(Transition { rank, yields_from, ..transition });
        };
        if location.inside_step && location.may_block() {
            complain(&mut location, Expr::TRUE, "this blocks in the middle of a `d_step`", Some(0));
        } else if template.role == TemplateRole::Deterministic {
            let rivals = location
                .transitions
                .iter()
                .filter(|each| each.role == Role::Alone && each.yields_from.is_none() && each.rank == rank);
            let enabled: Vec<Expr> = rivals.map(|each| each.guard.clone().truth()).collect();
            if enabled.len() > 1 {
                complain(
                    &mut location,
                    Expr::sum(enabled).apply(Operator::Greater, 1),
                    "a `D_proctype` has a choice here",
                    None,
                );
            }
        }
        Ok(location)
    }

    /// Gives nothing for an element that is never a step.
    fn alternatives(&mut self, process: ProcessId, element: &Element) -> Fallible<Option<Vec<Alternative>>> {
        let is_claim = self.instance(process).template.role == TemplateRole::Claim;
        let (guard, effect) = match &element.kind {
            Kind::Link | Kind::Jump => (Expr::TRUE, Vec::new()),
            Kind::Declare(local) => (Expr::TRUE, self.declare(process, *local)?),
            Kind::End if is_claim => return Ok(None),
            Kind::End => self.exit(process),
            Kind::Action(StatementKind::Send { .. } | StatementKind::Receive { .. }) if is_claim => {
                return fail(
                    element.span,
                    "a claim only watches: it can poll a channel, but not send or receive",
                );
            }
            Kind::Action(StatementKind::Send { channel, sorted, arguments }) => {
                return self.send(channel, *sorted, arguments, element.indivisible.is_some()).map(Some);
            }
            Kind::Action(StatementKind::Receive { receive, keep }) => {
                return self.receive(receive, *keep).map(Some);
            }
            Kind::Action(StatementKind::Condition(condition))
                if !matches!(*condition.kind, ExpressionKind::Run { .. }) =>
            {
                (self.expression(condition)?, Vec::new())
            }
            Kind::Action(statement) => {
                self.here.may_spawn = !is_claim;
                (Expr::TRUE, self.effect(statement, is_claim)?)
            }
            Kind::Leave | Kind::Choice(_) | Kind::Block(_) | Kind::Indivisible { .. } | Kind::Unless(_) => {
                return Ok(None);
            }
        };
        let guard = if guard.constant().is_some() { guard.truth() } else { guard };
        Ok(Some(vec![Alternative::new(guard, effect)]))
    }

    /// What a statement that never blocks does.
    fn effect(&mut self, statement: &StatementKind, is_claim: bool) -> Fallible<Vec<Statement>> {
        Ok(match statement {
            StatementKind::Condition(run) => match self.expression(run)? {
                Expr::After(statements, _) => statements,
                _ => Vec::new(),
            },
            StatementKind::Assign(target, value) => {
                self.expression(value).and_then(|value| self.write(target, value))?
            }
            StatementKind::Assert(condition) => {
                let fault = self.fault(
                    if is_claim { FaultKind::Claim } else { FaultKind::Assertion },
                    "the assertion failed",
                );
                Statement::when(!self.expression(condition)?, vec![Statement::Report(fault)])
            }
            StatementKind::Printf { format, arguments } => self.print(format, arguments)?,
            StatementKind::Printm(value) => self.print("%e", std::slice::from_ref(value))?,
            StatementKind::SetPriority { pid, priority } => {
                self.use_priorities();
                let (pid, priority) = (self.expression(pid)?, self.expression(priority)?);
                self.grow(self.instances.len())?;
                self.set_priority(pid, priority)
            }
            _ => Vec::new(),
        })
    }

    fn print(
        &mut self,
        format: &str,
        arguments: &[crate::syntax::ast::Expression],
    ) -> Fallible<Vec<Statement>> {
        let values = self.expressions(arguments)?;
        let arguments = arguments.iter().map(|argument| self.mtype_names(argument)).collect();
        Ok(vec![self.note(Note::Print { format: format.to_owned(), arguments }, values)])
    }

    /// After a handshake `_last` names the receiver, whose effect comes second.
    pub(super) fn record_last_mover(&mut self) {
        let Some(last) = self.last_mover else { return };
        for process in self.output.model.processes.iter_mut().filter(|process| !process.is_claim) {
            let inside: Vec<bool> = process.locations.iter().map(|location| location.inside_step).collect();
            for transition in process.locations.iter_mut().flat_map(|location| &mut location.transitions) {
                if !inside[transition.target.index()] && !matches!(transition.role, Role::Offer(_)) {
                    transition.effect.push(Place::scalar(last).store(process.pid.clone()));
                }
            }
        }
    }
}
