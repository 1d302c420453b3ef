//! From names such as `table[i].entry[j]` to places in variables.

use std::ops::Range;

use heddle_model::{
    Expr, FaultKind, Format, Operator, Place, ProcessId, Statement, Storage, VariableId, Width,
};

use super::Lowerer;
use crate::outline::types::{Scalar, Shape, Symbol};
use crate::syntax::ast::{Expression, Name, Reference};
use crate::syntax::{Diagnostic, Span, quoted};
use crate::{Fallible, fail};

/// One scalar or struct, as an element of the variable of each of its leaves.
#[derive(Clone)]
pub struct Access<'a> {
    pub symbol: &'a Symbol,
    pub variables: Vec<VariableId>,
    pub index: Expr,
    pub within: Range<u32>,
}

impl<'a> Access<'a> {
    fn member(&self, member: &'a Symbol, before: usize) -> Self {
        let variables = self.variables[before..][..member.shape.leaves() as usize].to_vec();
        Self { symbol: member, variables, index: self.index.clone(), within: self.within.clone() }
    }

    fn element(self, length: u32, index: Expr) -> Self {
        let (first, last) = index.constant().map_or((0, length - 1), |index| (index as u32, index as u32));
        let within = self.within.start * length + first..(self.within.end - 1) * length + last + 1;
        Self { index: self.index.apply(Operator::Multiply, length).plus(index), within, ..self }
    }

    /// Every scalar in it, in the order in which a message holds them.
    pub fn scalars(&self) -> Vec<Place> {
        let Shape::Struct(layout) = &self.symbol.shape else {
            return vec![Place::new(self.variables[0], self.index.clone(), self.within.clone())];
        };
        let members = layout.members.iter().flat_map(|(member, before)| {
            let (access, length) = (self.member(member, *before), member.length.unwrap_or(1));
            (0..length).flat_map(move |index| access.clone().element(length, index.into()).scalars())
        });
        members.collect()
    }

    pub fn scalar(&self, span: Span) -> Fallible<(Place, &'a Scalar)> {
        match &self.symbol.shape {
            Shape::Scalar(scalar) => {
                Ok((Place::new(self.variables[0], self.index.clone(), self.within.clone()), scalar))
            }
            Shape::Struct(_) => {
                fail(span, format!("{} is a struct: name one of its fields", quoted(&self.symbol.name.text)))
            }
        }
    }
}

impl<'a> Lowerer<'a> {
    /// A variable is bound only once its declaration has been lowered.
    fn find(&self, name: &Name) -> Fallible<(&'a Symbol, Vec<VariableId>)> {
        let local = self.here.process.and_then(|process| {
            let instance = self.instance(process);
            let index = instance.template.locals.find(&name.text, self.here.moment)?;
            Some((&instance.template.locals.variables[index].symbol, instance.locals.get(index)?.clone()))
        });
        let globals = &self.outline.globals;
        let global = || {
            let index = globals.find_first(&name.text)?;
            Some((&globals.variables[index].symbol, self.globals.get(index)?.clone()))
        };
        local.or_else(global).ok_or_else(|| self.undeclared(name))
    }

    fn undeclared(&self, name: &Name) -> Diagnostic {
        let error = Diagnostic::error(name.span, format!("{} is not declared here", quoted(&name.text)));
        if self.report.is_full() {
            return error;
        }
        let locals = self
            .here
            .process
            .into_iter()
            .flat_map(|process| self.instance(process).template.locals.names(self.here.moment));
        let known = locals.chain(self.outline.globals.names(self.here.moment.max(self.globals.len() as u32)));
        let near = known.filter(|known| {
            *known != name.text && known.len().abs_diff(name.text.len()) <= 2 && known.len() < 100
        });
        match near.map(|known| (strsim::osa_distance(known, &name.text), known)).min() {
            Some((distance, known)) if distance <= name.text.len() / 3 => {
                error.with_help(format!("did you mean {}?", quoted(known)))
            }
            _ => error,
        }
    }

    /// Whether the reference names a variable, as opposed to an mtype or a built-in value.
    pub(super) fn is_variable(&self, reference: &Reference) -> bool {
        !matches!(reference.bare(), Some("_" | "_pid" | "_nr_pr" | "_last" | "_priority"))
            && self.mtype(reference).is_none()
    }

    pub(super) fn mtype(&self, reference: &Reference) -> Option<(i32, Format)> {
        let name = reference.bare()?;
        let local = |process| self.instance(process).template.locals.find(name, self.here.moment);
        self.outline.types.mtype(name).filter(|_| self.here.process.and_then(local).is_none())
    }

    pub(super) fn access(&mut self, reference: &Reference) -> Fallible<Access<'a>> {
        if !self.is_variable(reference) {
            return fail(
                reference.span,
                format!("{} is not a variable", quoted(&reference.path[0].name.text)),
            );
        }
        let (symbol, variables) = self.find(&reference.path[0].name)?;
        self.here.names_global |=
            variables.iter().any(|&each| self.output.model.variables[each].owner.is_none());
        self.select(symbol, variables, reference)
    }

    fn select(
        &mut self,
        symbol: &'a Symbol,
        variables: Vec<VariableId>,
        reference: &Reference,
    ) -> Fallible<Access<'a>> {
        let mut access = Access { symbol, variables, index: Expr::FALSE, within: 0..1 };
        for (depth, selector) in reference.path.iter().enumerate() {
            if depth > 0 {
                let (member, before) = access.symbol.shape.member(&selector.name)?;
                access = access.member(member, *before);
            }
            let (name, length) = (|| quoted(&selector.name.text), access.symbol.length);
            let index = match (&selector.index, length) {
                (Some(index), _) => self.expression(index)?,
                (None, Some(_)) => {
                    return fail(selector.name.span, format!("{} is an array, and needs an index", name()));
                }
                (None, None) => continue,
            };
            // Spin takes `x[0]` for a scalar `x`.
            if length.is_none() && index != Expr::FALSE {
                return fail(selector.name.span, format!("{} is not an array", name()));
            }
            let length = length.unwrap_or(1);
            let message =
                || format!("index {{}} is outside {}, whose indices run from 0 to {}", name(), length - 1);
            access =
                access.element(length, index.checked(length, || self.fault(FaultKind::Runtime, message())));
        }
        Ok(access)
    }

    pub(super) fn load(&self, place: Place) -> Expr {
        match (&self.output.model.variables[place.variable].storage, place.index.constant()) {
            (Storage::Constant(values), Some(index)) => values[index as usize].into(),
            _ => place.load(),
        }
    }

    pub(super) fn read(&mut self, reference: &Reference) -> Fallible<Expr> {
        if let Some((value, _)) = self.mtype(reference) {
            return Ok(value.into());
        }
        Ok(match reference.bare() {
            Some("_") => return fail(reference.span, "`_` can be written but not read"),
            Some("_nr_pr") => Place::scalar(self.population).load(),
            Some("_last") => {
                let last = self
                    .last_mover
                    .unwrap_or_else(|| self.internal("_last", None, 1, Width::BYTE, Storage::State));
                Place::scalar(*self.last_mover.insert(last)).load()
            }
            Some("_pid") => self.instance(self.own_process(reference)?).pid.clone(),
            Some("_priority") => {
                self.use_priorities();
                self.priority(self.own_process(reference)?)
            }
            _ => {
                let (place, _) = self.access(reference)?.scalar(reference.span)?;
                self.load(place)
            }
        })
    }

    pub(super) fn write(&mut self, reference: &Reference, value: Expr) -> Fallible<Vec<Statement>> {
        let mut statements = Vec::new();
        match reference.bare() {
            Some("_") => _ = self.hold(value, &mut statements),
            Some("_priority") => {
                statements.extend(self.own_priority(reference)?.map(|place| place.store(value)))
            }
            _ => statements.push(self.access(reference)?.scalar(reference.span)?.0.store(value)),
        }
        Ok(statements)
    }

    /// There is none until lowering starts again, knowing that priorities are in use.
    pub(super) fn own_priority(&mut self, reference: &Reference) -> Fallible<Option<Place>> {
        self.use_priorities();
        Ok(self.instance(self.own_process(reference)?).priority.map(Place::scalar))
    }

    fn own_process(&self, reference: &Reference) -> Fallible<ProcessId> {
        let message =
            || format!("{} has a meaning only inside a process", quoted(&reference.path[0].name.text));
        self.here.process.ok_or_else(|| Diagnostic::error(reference.span, message()))
    }

    /// `P:variable` or `P[pid]:variable`, which is 0 if there is no such process.
    pub(super) fn remote_variable(
        &mut self,
        proctype: &Name,
        pid: Option<&Expression>,
        variable: &Reference,
    ) -> Fallible<Expr> {
        let (index, name) = (self.proctype(proctype)?, &variable.path[0].name);
        let locals = &self.outline.templates[index].locals;
        let value = |this: &mut Self, process: ProcessId| {
            if this.output.instances[process.index()].0 != index {
                return Ok(None);
            }
            let local = match (locals.find_first(&name.text), variable.bare()) {
                (Some(local), _) => local,
                (None, Some("_pid")) => return Ok(Some(this.instance(process).pid.clone())),
                (None, Some("_p")) => return this.location_number(process).map(Some),
                (None, Some("_priority")) => {
                    this.use_priorities();
                    return Ok(Some(this.priority(process)));
                }
                (None, _) => {
                    return fail(
                        name.span,
                        format!("{} has no variable {}", quoted(&proctype.text), quoted(&name.text)),
                    );
                }
            };
            let Some(variables) = this.instance(process).locals.get(local).cloned() else {
                return fail(variable.span, "an initial value cannot come from a later proctype");
            };
            let (place, _) =
                this.select(&locals.variables[local].symbol, variables, variable)?.scalar(variable.span)?;
            Ok(Some(this.load(place)))
        };
        let oldest = self.oldest(index);
        let of_oldest = value(self, oldest)?.unwrap_or(Expr::FALSE);
        match pid {
            Some(pid) => self.expression(pid).and_then(|pid| self.by_pid(pid, value)),
            None => Ok(self.is_alive(oldest).choose(of_oldest, Expr::FALSE)),
        }
    }
}
