//! How processes begin and end.

use std::sync::Arc;

use heddle_model::{Expr, FaultKind, Note, Operator, Place, ProcessId, RoutineId, Statement, Storage, Width};

use super::Lowerer;
use crate::census::{Birth, Guess};
use crate::outline::types::{Shape, Symbol, too_large};
use crate::syntax::ast::{Expression, ExpressionKind, Name};
use crate::syntax::{Diagnostic, limits, quoted};
use crate::{Fallible, fail};

/// Starts the oldest instance of a proctype that does not exist. All its `run`s share this, so
/// that the model grows with the sum of the instances and `run`s, and not with their product.
#[derive(Clone)]
pub struct Spawner {
    routine: RoutineId,
    arguments: Vec<Place>,
    priority: Place,
    /// Where the routine leaves the new pid.
    pid: Place,
}

impl Lowerer<'_> {
    pub(super) fn start_active_processes(&mut self) -> Fallible {
        let active: Vec<_> =
            self.processes().filter_map(|(id, instance)| Some((id, instance.initial_pid?))).collect();
        for (process, pid) in active {
            let template = self.instance(process).template;
            self.move_to(None, 0, template.name.span, &template.name.text);
            let priority = template
                .priority
                .as_ref()
                .map_or(Ok(Expr::TRUE), |priority| self.priority_value(priority))?;
            let count = template
                .locals
                .parameters()
                .map(|parameter| self.argument_count(parameter))
                .sum::<Fallible<usize>>()?;
            let birth = self.birth(process, pid.into(), &vec![Expr::FALSE; count], priority)?;
            self.model().setup.extend(birth);
        }
        Ok(())
    }

    fn priority_value(&mut self, priority: &Expression) -> Fallible<Expr> {
        self.use_priorities();
        self.expression(priority)
    }

    fn argument_count(&self, parameter: &Symbol) -> Fallible<usize> {
        match parameter.length {
            Some(_) => {
                fail(parameter.name.span, "a parameter cannot be an array: wrap the array in a typedef")
            }
            None if parameter.size() > limits::MESSAGE_FIELDS => {
                Err(too_large(&parameter.name, "values in a parameter", limits::MESSAGE_FIELDS))
            }
            None => Ok(parameter.size() as usize),
        }
    }

    /// Yields the new pid.
    pub(super) fn run(
        &mut self,
        proctype: &Name,
        arguments: &[Expression],
        priority: Option<&Expression>,
    ) -> Fallible<Expr> {
        let template = self.proctype(proctype)?;
        self.output.runs[template] += 1;
        let parameters: Vec<&Symbol> = self.outline.templates[template].locals.parameters().collect();
        if parameters.len() != arguments.len() {
            return Err(Diagnostic::wrong_count(
                proctype.span,
                &quoted(&proctype.text),
                parameters.len(),
                arguments.len(),
            ));
        }
        let (mut statements, mut values) = (Vec::new(), Vec::new());
        for (parameter, argument) in parameters.into_iter().zip(arguments) {
            for value in self.argument(parameter, argument)? {
                values.push(self.hold(value, &mut statements));
            }
        }
        let priority = priority.map_or(Ok(Expr::TRUE), |priority| self.priority_value(priority))?;
        let priority = self.hold(priority, &mut statements);
        if self.processes().count() >= limits::PROCESSES {
            let full = Place::scalar(self.population)
                .load()
                .apply(Operator::GreaterOrEqual, limits::PROCESSES as u32);
            statements.extend(Statement::when(
                full,
                self.abort(
                    "there are already {} processes, which is the most there can be",
                    (limits::PROCESSES as u32).into(),
                ),
            ));
        }
        let spawner = match self.spawners.get(&template) {
            Some(spawner) => spawner.clone(),
            None => self.spawner(template, values.len())?,
        };
        self.spawners.insert(template, spawner.clone());
        self.here.names_global = self.may_start_from_globals(template);
        statements.extend(spawner.arguments.into_iter().zip(values).map(|(place, value)| place.store(value)));
        statements.extend([spawner.priority.store(priority), Statement::Call(spawner.routine)]);
        let pid = self.hold(spawner.pid.load(), &mut statements);
        Ok(pid.after(statements))
    }

    fn spawner(&mut self, template: usize, arguments: usize) -> Fallible<Spawner> {
        let mut scratch = || Place::scalar(self.internal("run", None, 1, Width::INT, Storage::Scratch));
        let (priority, result) = (scratch(), scratch());
        let arguments: Vec<Place> = (0..arguments).map(|_| scratch()).collect();
        let values: Vec<Expr> = arguments.iter().cloned().map(Place::load).collect();
        let mut choice = self.refute(Guess::Count { template });
        for child in self.instances_of(template).rev() {
            let instance = self.instance(child);
            if instance.birth.is_none() || instance.permanent {
                continue;
            }
            let (mut birth, pid) = (Vec::new(), instance.pid.clone());
            let pid = if pid.constant().is_some() {
                let wrong = !self.population_is(pid.clone(), None);
                birth.extend(Statement::when(
                    wrong,
                    self.refute(Guess::Value { template, position: Birth::PID }),
                ));
                pid
            } else {
                self.hold(Place::scalar(self.population).load(), &mut birth)
            };
            birth.extend(self.check_channel_count(child, template));
            birth.push(result.clone().store(pid.clone()));
            birth.extend(self.birth(child, pid, &values, priority.clone().load())?);
            choice = Statement::branch(self.is_alive(child), choice, birth);
        }
        let routine = RoutineId::push(&mut self.model().routines, choice);
        Ok(Spawner { routine, arguments, priority, pid: result })
    }

    /// As Spin judges it: by the last initialiser alone, and by nothing but its form.
    fn may_start_from_globals(&self, template: usize) -> bool {
        let mut locals = self.outline.templates[template].locals.variables.iter().map(|local| &local.symbol);
        let last = locals.rfind(|symbol| symbol.channel.is_some() || !symbol.values.is_empty());
        last.is_some_and(|symbol| match &symbol.values[..] {
            [only] => match &*only.kind {
                ExpressionKind::Number(_) => false,
                ExpressionKind::Reference(read) => {
                    self.outline.globals.find_first(&read.path[0].name.text).is_some()
                }
                _ => true,
            },
            _ => true,
        })
    }

    /// The values for each leaf of the parameter in turn.
    fn argument(&mut self, parameter: &Symbol, argument: &Expression) -> Fallible<Vec<Expr>> {
        self.argument_count(parameter)?;
        let layout = match &parameter.shape {
            Shape::Scalar(scalar) => return Ok(vec![self.expression(argument)?.truncated(scalar.width)]),
            Shape::Struct(layout) => layout,
        };
        if let ExpressionKind::Reference(reference) = &*argument.kind
            && let access = self.access(reference)?
            && matches!(&access.symbol.shape, Shape::Struct(given) if Arc::ptr_eq(given, layout))
        {
            let mut places = access.scalars();
            places.sort_by_key(|place| place.variable);
            return Ok(places.into_iter().map(|place| self.load(place)).collect());
        }
        fail(
            argument.span,
            format!("the parameter {} takes a struct of its own type", quoted(&parameter.name.text)),
        )
    }

    pub(super) fn refute(&mut self, guess: Guess) -> Vec<Statement> {
        let fault = self.fault(FaultKind::Outgrown, format!("{guess:?}"));
        self.output.guesses.insert(fault, guess);
        vec![Statement::Abort(fault, Expr::FALSE)]
    }

    fn birth(
        &mut self,
        child: ProcessId,
        pid: Expr,
        arguments: &[Expr],
        priority: Expr,
    ) -> Fallible<Vec<Statement>> {
        let (template, _) = self.output.instances[child.index()];
        let instance = self.instance(child);
        let (parameters, initialise) =
            (instance.template.locals.parameters().count(), instance.initialise.clone());
        let mut statements = vec![Place::scalar(self.population).store(pid.clone().plus(1))];
        if let Expr::Load(place) = &instance.pid {
            statements.push(place.clone().store(pid.clone()));
        }
        statements.extend(instance.priority.map(|variable| Place::scalar(variable).store(priority)));
        let variables = instance.locals[..parameters].iter().flatten();
        let places: Vec<Place> = variables
            .flat_map(|&variable| {
                (0..self.output.model.variables[variable].length)
                    .map(move |index| Place::element(variable, index))
            })
            .collect();
        for ((place, value), position) in places.into_iter().zip(arguments).zip(Birth::ARGUMENTS..) {
            match self.load(place.clone()) {
                Expr::Constant(guess) => {
                    let refuted = self.refute(Guess::Value { template, position });
                    statements
                        .extend(Statement::when(value.clone().apply(Operator::NotEqual, guess), refuted));
                }
                _ => statements.push(place.store(value.clone())),
            }
        }
        self.grow(1 + (statements.len() + initialise.len()) / 4)?;
        let shown = [pid, self.channel_count()].into_iter().chain(arguments.iter().cloned()).collect();
        statements.push(self.note(Note::Spawn(child), shown));
        statements.extend(self.open_channels(child));
        statements.extend(initialise);
        statements.push(Statement::Start(child));
        Ok(statements)
    }

    /// The guard and the effect of a process's removal.
    pub(super) fn exit(&mut self, process: ProcessId) -> (Expr, Vec<Statement>) {
        let pid = self.instance(process).pid.clone();
        let mut effect =
            vec![Place::scalar(self.population).store(pid.clone()), self.note(Note::Exit, Vec::new())];
        effect.extend(self.close_channels(process));
        let is_youngest = self.population_is(pid.plus(1), Some(process));
        (if self.instance(process).permanent { Expr::FALSE } else { is_youngest }, effect)
    }
}
