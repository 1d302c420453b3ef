//! Process instances, and what one can ask of another: its pid, its location, its variables.
//!
//! Processes are removed youngest first, so "the k-th oldest of this type" always names the same
//! process while it lives, and the states correspond one to one with Spin's.

use heddle_model::{
    Expr, Location, LocationId, Marks, Operator, Place, Process, ProcessId, Statement, Storage, Variable,
    VariableId, Width,
};

use super::Lowerer;
use crate::census::Birth;
use crate::outline::elements::Kind;
use crate::outline::types::too_large;
use crate::outline::{Role, Template};
use crate::syntax::ast::{Expression, Name};
use crate::syntax::{Diagnostic, limits, quoted};
use crate::{Fallible, fail};

pub struct Instance<'a> {
    pub template: &'a Template,
    /// Missing for the stand-in that lets a proctype with no instances be checked for errors.
    pub birth: Option<&'a Birth>,
    /// Its pid, if it exists at the start.
    pub initial_pid: Option<i32>,
    /// Whether it exists in every state.
    pub permanent: bool,
    pub pid: Expr,
    pub priority: Option<VariableId>,
    /// For each local, the variable of each leaf.
    pub locals: Vec<Vec<VariableId>>,
    /// Gives the locals that are not parameters their first values.
    pub initialise: Vec<Statement>,
}

impl Instance<'_> {
    fn is_process(&self) -> bool {
        self.birth.is_some() && self.template.role != Role::Claim
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn list_instances(&mut self) -> Fallible {
        let (outline, census, mut pids) = (self.outline, self.census, 0..);
        let total: usize = census.births.iter().map(Vec::len).sum();
        let pid_width = Width::holding(total.min(limits::PROCESSES) as u32);
        self.population = self.internal("_nr_pr", None, 1, pid_width, Storage::Derived);
        let (mut values, mut leaves) = (0, 0);
        let mut weigh = |scope: &crate::outline::scope::Scope| {
            scope.variables.iter().map(|declared| &declared.symbol).try_for_each(|symbol| {
                (values, leaves) = (values + symbol.size(), leaves + symbol.shape.leaves());
                match (values > limits::VALUES, leaves > limits::VARIABLES) {
                    (true, _) => {
                        Err(too_large(&symbol.name, "values in all processes together", limits::VALUES))
                    }
                    (_, true) => {
                        Err(too_large(&symbol.name, "variables in all processes together", limits::VARIABLES))
                    }
                    _ => Ok(()),
                }
            })
        };
        weigh(&outline.globals)?;
        for (index, (template, births)) in outline.templates.iter().zip(&census.births).enumerate() {
            for place in 0..births.len().max(1) {
                weigh(&template.locals)?;
                let (id, birth) = (ProcessId(self.instances.len() as u32), births.get(place));
                let pid = match birth.map(|birth| birth.get(Birth::PID)) {
                    Some(None) if template.role != Role::Claim => {
                        Place::scalar(self.internal("_pid", Some(id), 1, pid_width, Storage::State)).load()
                    }
                    guess => guess.flatten().unwrap_or(0).into(),
                };
                let priority = self
                    .has_priorities
                    .then(|| self.internal("_priority", Some(id), 1, Width::BYTE, Storage::State));
                let absent =
                    Location { marks: Marks { valid_end: true, ..Marks::default() }, ..Location::default() };
                self.model().processes.push(Process {
                    name: template.name.text.clone(),
                    is_claim: template.role == Role::Claim,
                    pid: pid.clone(),
                    provided: Expr::TRUE,
                    preempted: Expr::FALSE,
                    locations: vec![absent],
                });
                let initial_pid = if place < template.active { pids.next() } else { None };
                let (locals, initialise) = (Vec::new(), Vec::new());
                self.instances.push(Instance {
                    template,
                    birth,
                    initial_pid,
                    permanent: false,
                    pid,
                    priority,
                    locals,
                    initialise,
                });
                self.output.instances.push((index, place));
            }
        }
        // One that never ends also keeps alive all that are older.
        let mut blocked = false;
        for instance in self.instances.iter_mut().rev().filter(|instance| instance.initial_pid.is_some()) {
            blocked |= !instance.template.can_end();
            instance.permanent = blocked;
        }
        Ok(())
    }

    pub(super) fn internal(
        &mut self,
        name: &str,
        owner: Option<ProcessId>,
        length: u32,
        width: Width,
        storage: Storage,
    ) -> VariableId {
        VariableId::push(&mut self.model().variables, Variable::internal(name, owner, length, width, storage))
    }

    /// The instances that can exist, claims aside.
    pub(super) fn processes(&self) -> impl Iterator<Item = (ProcessId, &Instance<'a>)> {
        (0..).map(ProcessId).zip(&self.instances).filter(|(_, instance)| instance.is_process())
    }

    pub(super) fn instance(&self, process: ProcessId) -> &Instance<'a> {
        &self.instances[process.index()]
    }

    pub(super) fn is_alive(&self, process: ProcessId) -> Expr {
        if self.instance(process).permanent { Expr::TRUE } else { !Expr::At(process, LocationId::ABSENT) }
    }

    fn has_pid(&self, process: ProcessId, pid: &Expr) -> Expr {
        self.instance(process).pid.clone().equals(pid.clone())
    }

    fn pids_are_fixed(&self) -> bool {
        self.processes().all(|(_, instance)| instance.pid.constant().is_some())
    }

    /// Whether `elder` exists whenever `younger` does.
    pub(super) fn outlives(&self, elder: ProcessId, younger: Option<ProcessId>) -> bool {
        let pid = |process| self.instance(process).pid.constant();
        let is_process = |process: &ProcessId| self.instance(*process).is_process();
        self.instance(elder).permanent
            || younger == Some(elder)
            || self.pids_are_fixed()
                && younger.filter(is_process).is_some_and(|younger| pid(elder) < pid(younger))
                && self.processes().all(|(other, _)| other == elder || pid(other) != pid(elder))
    }

    /// Whether exactly `count` processes exist, given that `known` does. Where every pid is a
    /// constant this needs no counter, and depends on two processes rather than on all.
    pub(super) fn population_is(&self, count: Expr, known: Option<ProcessId>) -> Expr {
        let Some(count) = count.constant().filter(|_| self.pids_are_fixed()) else {
            return Place::scalar(self.population).load().equals(count);
        };
        let exists = |pid: i32| {
            let holders = self.processes().filter(|(_, instance)| instance.pid == pid.into());
            Expr::any(holders.map(|(holder, _)| {
                if self.outlives(holder, known) { Expr::TRUE } else { self.is_alive(holder) }
            }))
        };
        exists(count - 1).and(!exists(count))
    }

    /// The value for the process with this pid, or 0 if there is none or it gives no value.
    pub(super) fn by_pid(
        &mut self,
        pid: Expr,
        mut value: impl FnMut(&mut Self, ProcessId) -> Fallible<Option<Expr>>,
    ) -> Fallible<Expr> {
        if let Some(own) =
            self.here.process.filter(|&own| self.instance(own).is_process() && self.instance(own).pid == pid)
        {
            return Ok(value(self, own)?.unwrap_or(Expr::FALSE));
        }
        let mut statements = Vec::new();
        let pid = self.hold(pid, &mut statements);
        let candidates: Vec<_> = self.processes().map(|(id, _)| (id, self.has_pid(id, &pid))).collect();
        let mut result = Expr::FALSE;
        for (process, matches) in candidates.into_iter().rev().filter(|(_, matches)| *matches != Expr::FALSE)
        {
            result = match value(self, process)? {
                // Being at a location implies being alive.
                Some(at @ Expr::At(..)) => matches.and(at).or(result),
                Some(value) => matches.and(self.is_alive(process)).choose(value, result),
                None => result,
            };
            self.grow(1)?;
        }
        Ok(result.after(statements))
    }

    pub(super) fn set_priority(&mut self, pid: Expr, priority: Expr) -> Vec<Statement> {
        let mut statements = Vec::new();
        let (pid, priority) = (self.hold(pid, &mut statements), self.hold(priority, &mut statements));
        let is_valid = priority.clone().plus(-1).apply(Operator::Below, 255);
        let exists = Expr::any(
            self.processes().map(|(process, _)| self.has_pid(process, &pid).and(self.is_alive(process))),
        );
        let error = self.abort("the priority {} is not from 1 to 255", priority.clone());
        statements.extend(Statement::when((!is_valid).and(exists), error));
        for (process, instance) in self.processes() {
            let store = instance.priority.map(|variable| Place::scalar(variable).store(priority.clone()));
            statements.extend(Statement::when(
                self.has_pid(process, &pid).and(self.is_alive(process)),
                Vec::from_iter(store),
            ));
        }
        statements
    }

    pub(super) fn priority(&self, process: ProcessId) -> Expr {
        self.instance(process).priority.map_or(Expr::TRUE, |variable| Place::scalar(variable).load())
    }

    pub(super) fn use_priorities(&mut self) {
        self.has_priorities = true;
        self.asks_enabled = self.asks_enabled.or(Some(self.span()));
    }

    pub(super) fn is_enabled(&mut self, process: ProcessId) -> Expr {
        self.asks_enabled = self.asks_enabled.or(Some(self.span()));
        Expr::Enabled(
            process,
            self.fault(heddle_model::FaultKind::Runtime, "whether a process is enabled depends on itself"),
        )
    }

    /// A property takes no second turn when nothing can move, so it has to ask each process.
    pub(super) fn timeout(&mut self) -> Expr {
        if self.here.process.is_some_and(|own| self.instance(own).template.role != Role::Claim) {
            return Expr::Timeout;
        }
        if self.channels.has_rendezvous() {
            let message = "a property cannot ask for `timeout` in a model with a rendezvous channel";
            return Expr::FALSE.after(self.abort(message, Expr::FALSE));
        }
        let processes: Vec<_> = self.processes().map(|(process, _)| process).collect();
        !Expr::any(processes.into_iter().map(|process| self.is_enabled(process)))
    }

    pub(super) fn is_preempted(&mut self, process: ProcessId) -> Expr {
        let others: Vec<_> =
            self.processes().map(|(other, _)| other).filter(|&other| other != process).collect();
        let preempts = |other| {
            self.priority(other).apply(Operator::Greater, self.priority(process)).and(self.is_enabled(other))
        };
        Expr::any(others.into_iter().map(preempts))
    }

    pub(super) fn proctype(&self, name: &Name) -> Fallible<usize> {
        let unknown = || Diagnostic::error(name.span, format!("there is no proctype {}", quoted(&name.text)));
        self.outline.proctypes.get(&name.text).copied().ok_or_else(unknown)
    }

    pub(super) fn instances_of(&self, template: usize) -> impl DoubleEndedIterator<Item = ProcessId> + use<> {
        let first = |template| self.output.instances.partition_point(|(its, _)| *its < template) as u32;
        (first(template)..first(template + 1)).map(ProcessId)
    }

    pub(super) fn oldest(&self, template: usize) -> ProcessId {
        self.instances_of(template).next().expect("every template has an instance or a stand-in")
    }

    /// `P@label` or `P[pid]@label`. As in Spin, the second compares numbers and not proctypes.
    pub(super) fn remote_label(
        &mut self,
        proctype: &Name,
        pid: Option<&Expression>,
        label: &Name,
    ) -> Fallible<Expr> {
        let index = self.proctype(proctype)?;
        let elements = &self.outline.templates[index].elements;
        let Some(element) = elements.labelled(&label.text) else {
            return fail(
                label.span,
                format!("{} has no label {}", quoted(&proctype.text), quoted(&label.text)),
            );
        };
        if matches!(elements.all[element].kind, Kind::Jump) {
            self.output.named_jumps.insert((index, element));
        }
        let number = elements.all[element].number;
        let at = |this: &mut Self, process| {
            let Instance { template, birth, .. } = this.instance(process);
            let mut points = template.flow.each().filter(|_| birth.is_some());
            Ok(points
                .find(|(_, point)| template.elements.all[point.element].number == number)
                .map(|(at, _)| Expr::At(process, at)))
        };
        match pid {
            Some(pid) => self.expression(pid).and_then(|pid| self.by_pid(pid, at)),
            None => Ok(at(self, self.oldest(index))?.unwrap_or(Expr::FALSE)),
        }
    }

    pub(super) fn location_number(&mut self, process: ProcessId) -> Fallible<Expr> {
        let template = self.instance(process).template;
        self.grow(template.flow.points.len())?;
        let terms = template.flow.each().map(|(at, point)| {
            Expr::At(process, at).apply(Operator::Multiply, template.elements.all[point.element].number)
        });
        Ok(Expr::sum(terms))
    }

    /// `np_`. As in Spin, it is always true in a model with no accepting state.
    pub(super) fn makes_no_progress(&self) -> Expr {
        let accepts =
            |template: &Template| template.elements.all.iter().any(|element| element.marks.accepting);
        let has_formula = self
            .outline
            .properties
            .iter()
            .any(|stated| !matches!(stated.kind, crate::outline::StatedKind::Claim(_)));
        if !has_formula && !self.outline.templates.iter().any(accepts) {
            return Expr::TRUE;
        }
        !Expr::any(self.processes().flat_map(|(process, instance)| {
            instance
                .template
                .flow
                .each()
                .filter(|(_, point)| point.marks.progress)
                .map(move |(at, _)| Expr::At(process, at))
        }))
    }
}
